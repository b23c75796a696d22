cimport cython

from deciban.model.base_rate cimport BaseRate
from deciban.model.feature cimport Feature
from deciban.model.pair cimport Pair
from deciban.model.pairing cimport Pairing
from deciban.model.shares cimport Shares
from deciban.model.twins cimport Twins

@cython.final
cdef class Vocabulary:
    cdef Shares shares
    cdef Pairing pairing
    cdef Twins twins
    cdef long long max_values, max_features
    cdef public dict features
    cdef public long long admitted, values, evictions

    cdef long long size(self) noexcept
    cdef Feature admit(self, name, double share, double attention)
    cdef void confine(self, BaseRate base)
    @cython.locals(feature=Feature, pair=Pair)
    cdef void _drop(self, list victims)
