cimport cython

from deciban.model cimport bounds
from deciban.model.features cimport feature as features
from deciban.model.features.feature cimport Feature, Reading, Readings
from deciban.model.features.pairs cimport PairReading
from deciban.model.inputs cimport Inputs
from deciban.model.leaves cimport forest as forests
from deciban.model.leaves cimport words
from deciban.model.leaves.walk cimport Walk
from deciban.model.parameters cimport Parameters
from deciban.model.regression cimport bias as biases

cdef Py_ssize_t FORESEEN

@cython.final
cdef class Prediction:
    cdef readonly double log_odds, prior, base, lever, curved, leaves
    cdef Walk walk
    cdef readonly long long version
    cdef readonly dict features
    cdef Readings readings
    cdef list pairs, _given
    cdef dict unknown
    cdef _Ranking _ranking
    cdef double run, recent, lasting, corrections, corrections_share
    cdef readonly double feature_scale, leaf_scale
    cdef Parameters model
    cdef long long revision, _drops
    cdef Py_ssize_t _count, _keys
    cdef bint _in_order, _lacks, _is_partial

    cdef bint is_current(self, Parameters model) noexcept
    @cython.locals(reading=Reading, index=Py_ssize_t)
    cdef bint is_about(self, dict x) except -1
    cdef void make(self, Parameters model, dict x)
    @cython.locals(reading=Reading)
    cdef void remake(self, Parameters model)
    @cython.locals(feature=Feature)
    cdef void _read_absences(self, Parameters model)
    @cython.locals(reading=Reading, pair=PairReading)
    cdef void _weigh(self, Parameters model)
    @cython.locals(share=double, replaced=double)
    cdef void _add_leaves(self, Parameters model, double total)
    cpdef double alone(self, Parameters model, Reading reading)
    @cython.locals(feature=Feature, reading=Reading)
    cdef void _read(self, Parameters model, dict x, Py_ssize_t familiar)
    @cython.locals(feature=Feature)
    cdef void _take(self, Parameters model, name, plain)
    @cython.locals(reading=Reading)
    cdef inline Reading _next(self, Feature feature, name)
    cdef void _sort(self)
    @cython.locals(other=Reading, readings=list, low=Py_ssize_t, high=Py_ssize_t, middle=Py_ssize_t)
    cdef void _insert(self, Reading reading)
    @cython.locals(reading=Reading, pair=PairReading, ranking=_Ranking, group=int, feature=Feature, own=Reading)
    cpdef list reasons(self, Py_ssize_t limit=*, say=*)
    @cython.locals(reading=Reading, feature=Feature)
    cdef bint _joins_its_feature(self, int group) except -1
    cdef void _rank(self, Reading reading)
    @cython.locals(reading=Reading, pair=PairReading, inputs=Inputs)
    cpdef bytes inputs(self)

@cython.final
cdef class _Ranking:
    cdef Py_ssize_t limit
    cdef double floor
    cdef list _kept
    cdef double[16] _strongest

    @cython.locals(place=Py_ssize_t)
    cdef void start(self, Py_ssize_t limit)
    @cython.locals(place=Py_ssize_t)
    cdef inline void expect(self, double log_odds) noexcept
    @cython.locals(low=Py_ssize_t, high=Py_ssize_t, other=_Candidate)
    cdef void add(self, name, value, double log_odds, int group)
    @cython.locals(kept=_Candidate)
    cdef list reasons(self, Walk walk, Readings readings, say)

@cython.final
@cython.no_gc
cdef class _Candidate:
    cdef object name, value
    cdef double log_odds
    cdef int group

cdef bint _is_same_name(key, str name) except -1
