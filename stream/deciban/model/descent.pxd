cimport cython

from deciban.model cimport bounds, memo
from deciban.model.base_rate cimport BaseRate
from deciban.model.common cimport Common
from deciban.model.feature cimport Feature
from deciban.model.pair cimport Pair
from deciban.model.pairing cimport Pairing
from deciban.model.reading cimport Reading
from deciban.model.relevance cimport Width
from deciban.model.shares cimport Shares
from deciban.model.twins cimport Twins

cdef double EASY
cdef long long FIRST_EASY

@cython.final
cdef class Descent:
    cdef Reading reading
    cdef Shares shares
    cdef Common common
    cdef Width width
    cdef Twins twins
    cdef Pairing pairing
    cdef public long long steps
    cdef double repeats, error, surprise

    @cython.locals(feature=Feature, terms=list)
    cdef void learn(self, BaseRate base, double target, double weight, double log_odds, bytes stood)
    cdef void _step(self, BaseRate base, list stale, double weight, double log_odds, double error, double variance)
    @cython.locals(feature=Feature, pair=Pair)
    cdef list terms(self)
