cimport cython

from deciban.model.base_rate cimport BaseRate
from deciban.model.cell cimport Cell
from deciban.model.common cimport Common
from deciban.model.feature cimport Feature
from deciban.model.pair cimport Pair

@cython.final
cdef class Ranking:
    cdef Py_ssize_t limit
    cdef list reasons, _strengths
    cdef double _floor

    @cython.locals(cell=Cell)
    cdef void add_feature(self, Feature feature, BaseRate base, Common common)
    cdef void add_pair(self, Pair pair, Common common)
    @cython.locals(low=Py_ssize_t, high=Py_ssize_t, other=double)
    cdef void _add(self, name, value, double log_odds)
