cimport cython

from deciban.model cimport bounds
from deciban.model cimport row as rows
from deciban.model.features cimport feature as features
from deciban.model.features.feature cimport Feature, Reading, Readings
from deciban.model.features.pairs cimport PairReading
from deciban.model.inputs cimport Inputs
from deciban.model.leaves cimport forest as forests
from deciban.model.leaves cimport words
from deciban.model.leaves.walk cimport Walk
from deciban.model.parameters cimport Parameters
from deciban.model.regression cimport bias as biases
from deciban.model.row cimport Cursor, Row

cdef Py_ssize_t LONGEST_PLAIN, SPARE, FORESEEN

@cython.final
cdef class Prediction:
    cdef readonly double log_odds, prior, base, lever, curved, leaves
    cdef Walk walk
    cdef readonly long long version
    cdef readonly object features
    cdef Readings readings
    cdef list pairs, _pool, _made
    cdef Reading _last
    cdef Cursor _cursor
    cdef dict unknown
    cdef _Ranking _ranking
    cdef double run, recent, lasting, corrections, corrections_share
    cdef readonly double feature_scale, leaf_scale
    cdef Parameters model
    cdef long long revision, _drops, _turn
    cdef Py_ssize_t _first, _keys
    cdef bint _lacks, _is_partial

    cdef bint is_current(self, Parameters model) noexcept
    @cython.locals(reading=Reading, index=Py_ssize_t)
    cdef bint is_about(self, dict x) except -1
    @cython.locals(is_crowded=bint)
    cdef void make(self, Parameters model, x)
    @cython.locals(reading=Reading)
    cdef void remake(self, Parameters model)
    @cython.locals(feature=Feature, reading=Reading)
    cdef void _read_absences(self, Parameters model)
    @cython.locals(pair=PairReading)
    cdef void _weigh(self, Parameters model)
    @cython.locals(share=double, replaced=double)
    cdef void _add_leaves(self, Parameters model, double total)
    cpdef double alone(self, Parameters model, Reading reading)
    cdef void _read(self, Parameters model, dict x)
    cdef void _read_row(self, Parameters model, Row row)
    @cython.locals(is_usual=bint)
    cdef void _read_packed(self, Parameters model, Row row)
    cdef void _hold(self, Parameters model, Reading reading, name, value)
    cdef void _hold_plain(self, Parameters model, Reading reading, name, plain)
    @cython.locals(reading=Reading, feature=Feature, index=Py_ssize_t)
    cdef inline Reading _reading_for(self, Parameters model, name)
    @cython.locals(reading=Reading)
    cdef Reading _pooled(self, Feature feature)
    @cython.locals(reading=Reading, count=Py_ssize_t)
    cdef void _gather(self)
    @cython.locals(reading=Reading, pair=PairReading, ranking=_Ranking, group=int, feature=Feature)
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
cdef class _Candidate:
    cdef object name, value
    cdef double log_odds
    cdef int group

cdef bint _is_same_name(key, name) except -1
cdef bint _is_same_text(str one, str other) except -1
cdef bint _is_plain_text(str text) except -1
cdef bint _is_plain(value) except -1
