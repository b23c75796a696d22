cimport cython

from deciban.model cimport bounds, flat
from deciban.model.counts.cells cimport BaseRate, Cell
from deciban.model.counts.knots cimport Knots, Place, Spread
from deciban.model.regression.kalman cimport Term
from deciban.model.regression.relevance cimport Effect, Width

cdef int CATEGORY, NUMBER, TOKENS, SIGN, ABSENT
cdef long long NUMBER_LEVELS, LEVELS, STRENGTH_HORIZON, YOUNG, CONFINE_EVERY
cdef double RECURRED, MAX_TESTED_EVIDENCE, MAX_WHOLE
cdef list _NO_TOKENS

@cython.final
cdef class Feature:
    cdef public object name
    cdef public dict cells
    cdef public list levels
    cdef public Term counted, slope
    cdef public Effect count_effect, slope_effect
    cdef public Knots knots
    cdef public object steps
    cdef public int column
    cdef public Spread spread
    cdef public long long order, learned, stamp
    cdef public double relevance, gate, strength, recent
    cdef public bint has_numbers, usual
    cdef public Cell absence

    cpdef void start_numbers(self, double first)
    cpdef Py_ssize_t size(self) noexcept
    cpdef Py_ssize_t number_size(self) noexcept
    cpdef double presence(self, BaseRate base) noexcept
    cpdef value_at(self, Py_ssize_t level)
    cdef void note_strength(self, double contribution) noexcept
    cdef void test_relevance(self, Reading reading, Width width, BaseRate base, double target, double exposure) noexcept
    @cython.locals(cell=Cell)
    cdef Py_ssize_t count(self, Reading reading, BaseRate base, double yes, double no, double error) except? -99
    cdef Py_ssize_t _count_number(self, Reading reading, BaseRate base, double yes, double no, double error) except? -99
    cdef void _give_level(self, Cell cell, value)
    @cython.locals(cell=Cell)
    cdef Cell _cell_for(self, value)

@cython.final
cdef class Reading:
    cdef readonly Feature feature
    cdef object key, value
    cdef int kind
    cdef bint is_whole
    cdef Py_ssize_t index, follower
    cdef long long turn
    cdef Cell cell
    cdef Place place
    cdef list tokens
    cdef double number, evidence, correction, standard, own_weight, coordinate, borrowed, gate, share, contribution, reason

    cdef bint hold_usual(self, value) except -1
    cpdef void hold(self, plain, bint symmetric)
    cdef held(self)
    cpdef void weigh(self, BaseRate base) noexcept
    @cython.locals(cell=Cell)
    cdef void _weigh_tokens(self, BaseRate base)
    cpdef double contribute(self, double corrections_share) noexcept
    cdef double part(self, double evidence, double correction, double corrections_share) noexcept
    cdef bint speaks(self) noexcept

@cython.final
cdef class Readings:
    cdef public list all
    cdef double corrections

    @cython.locals(reading=Reading)
    cdef void weigh(self, BaseRate base) noexcept
    @cython.locals(reading=Reading)
    cdef double contribute(self, double corrections_share) noexcept
    @cython.locals(reading=Reading)
    cdef Reading of(self, Feature feature)
    cdef value_of(self, Feature feature)

@cython.locals(reading=Reading, low=Py_ssize_t, high=Py_ssize_t, middle=Py_ssize_t)
cdef Py_ssize_t place_of(Feature feature, list readings) noexcept
