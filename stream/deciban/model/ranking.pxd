cimport cython

from deciban.model cimport bounds
from deciban.model.features cimport feature as features
from deciban.model.features.feature cimport Feature, Reading, Readings
from deciban.model.features.pairs cimport PairReading
from deciban.model.leaves cimport words
from deciban.model.leaves.walk cimport Walk

cdef Py_ssize_t FORESEEN

@cython.final
cdef class Ranking:
    cdef Readings _readings
    cdef Walk _walk
    cdef Py_ssize_t _limit
    cdef double _floor, _feature_scale, _leaf_scale, _corrections_share
    cdef list _kept
    cdef double[16] _strongest

    @cython.locals(place=Py_ssize_t)
    cdef void start(self, Py_ssize_t limit, double feature_scale, double leaf_scale, double corrections_share)
    @cython.locals(reading=Reading, pair=PairReading, group=int, feature=Feature)
    cdef list reasons(self, list pairs, say)
    @cython.locals(reading=Reading, feature=Feature)
    cdef bint _joins_its_feature(self, int group) except -1
    cdef void _rank(self, Reading reading)
    @cython.locals(place=Py_ssize_t)
    cdef inline void _expect(self, double log_odds) noexcept
    @cython.locals(low=Py_ssize_t, high=Py_ssize_t, other=_Candidate)
    cdef void _add(self, name, value, double log_odds, int group)
    @cython.locals(kept=_Candidate)
    cdef list _built(self, say)

@cython.final
cdef class _Candidate:
    cdef object name, value
    cdef double log_odds
    cdef int group
