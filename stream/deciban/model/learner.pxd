cimport cython

from deciban.model cimport memo
from deciban.model.base_rate cimport BaseRate
from deciban.model.common cimport Common
from deciban.model.descent cimport Descent
from deciban.model.feature cimport Feature
from deciban.model.pair cimport Pair
from deciban.model.pairing cimport Pairing
from deciban.model.reading cimport Reading
from deciban.model.reasons cimport Ranking
from deciban.model.relevance cimport Width
from deciban.model.shares cimport Shares
from deciban.model.twins cimport Twins
from deciban.model.vocabulary cimport Vocabulary

@cython.final
cdef class Learner:
    cdef readonly object settings
    cdef readonly BaseRate base
    cdef readonly Shares shares
    cdef readonly Common common
    cdef readonly Width width
    cdef readonly Twins twins
    cdef readonly Pairing pairing
    cdef readonly Vocabulary vocabulary
    cdef readonly Descent descent
    cdef readonly double prior
    cdef Reading _reading
    cdef dict _scored
    cdef bint _decorrelate, _searches, _weighed
    cdef double _log_odds

    cpdef double score(self, dict x)
    cpdef void check(self, dict x)
    @cython.locals(feature=Feature, pair=Pair)
    cdef void _weigh(self) noexcept
    @cython.locals(feature=Feature, pair=Pair, ranking=Ranking)
    cpdef list reasons(self, Py_ssize_t limit)
    cpdef bytes memo(self)
    cpdef double learn_scored(self, bint label)
    cpdef void learn(self, dict x, bint label, double weight=*, bytes stood=*)
    @cython.locals(feature=Feature)
    cdef void _learn(self, bint label, double weight, bytes stood)
    @cython.locals(feature=Feature)
    cdef void _measure_width(self) noexcept
    cdef void _admit_unknown(self)
    cdef void _pin(self, Feature first, Feature second)
    cpdef double weight(self, Feature feature, value)
    cpdef double pair_weight(self, Pair pair, tuple values)
    cdef void _hold(self, Feature feature, value)
