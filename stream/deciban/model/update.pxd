cimport cython

from deciban.model cimport bounds
from deciban.model.counts.cells cimport BaseRate
from deciban.model.features cimport feature as features
from deciban.model.features.feature cimport Feature, Reading, Readings
from deciban.model.features.pairs cimport PairReading
from deciban.model.inputs cimport Inputs
from deciban.model.leaves cimport columns as slots
from deciban.model.leaves cimport forest as forests
from deciban.model.parameters cimport Parameters
from deciban.model.prediction cimport Prediction
from deciban.model.regression cimport bias as biases
from deciban.model.regression.kalman cimport Term

cdef double EASY, SMALL, MATURE, PROMPT, SLOW, STALE, CURVE_AGES, CURVE_FADES, RECORD, RECORD_LAGS, LEAST_DOUBT
cdef double ENOUGH, SETTLING, UNDONE, FIRM, TELLING
cdef long long YOUNG, OUTGROWN, UPKEEP

@cython.final
cdef class Update:
    cdef Parameters model
    cdef double _error
    cdef list _listed

    @cython.locals(reading=Reading)
    cdef void apply(self, Prediction prediction, double yeses, double events, bytes inputs, bint whole)
    @cython.locals(reading=Reading, late=list, terms=list, then=Inputs, lag=double, outgrown=bint, prompt=bint)
    cdef void _descend(self, Prediction prediction, Readings readings, double target, double exposure, double weight, bytes inputs, bint whole)
    @cython.locals(reading=Reading, pair=PairReading)
    cdef void _count(self, Prediction prediction, Readings readings, double yes, double no, double error)
    @cython.locals(then=Inputs, reading=Reading)
    cdef void hold(self, Prediction prediction, bytes inputs)
    cdef void _teach_leaves(self, Prediction prediction, double level, double lever, double yeses, double events)
    cdef double _stands_for(self, double miss) noexcept
    @cython.locals(first=Feature, second=Feature)
    cdef void _pin_pairs(self)
    @cython.locals(reading=Reading)
    cdef void _measure_width(self, Prediction prediction) noexcept
    @cython.locals(reading=Reading, readings=Readings)
    cdef Readings _admit_unknown(self, Prediction prediction)
    @cython.locals(reading=Reading, pair=PairReading, term=Term, count=Py_ssize_t)
    cdef list _terms(self, Prediction prediction, Readings readings)
    @cython.locals(term=Term, then=double)
    cdef double _recall(self, list terms, Inputs inputs, bint outgrown)
    @cython.locals(reading=Reading, slot=int)
    cdef void _recall_evidence(self, Prediction prediction) noexcept
    cdef void _keep_up(self, list terms, Readings readings)

cdef Py_ssize_t _put(list terms, Py_ssize_t at, Term term) except -1
cdef double _maturity(BaseRate base) noexcept
