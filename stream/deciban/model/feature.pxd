cimport cython

from deciban.model cimport bounds
from deciban.model.base_rate cimport BaseRate
from deciban.model.cell cimport Cell
from deciban.model.knots cimport Knot, Knots
from deciban.model.relevance cimport Effect, Width
from deciban.model.shares cimport Term
from deciban.model.spread cimport Spread

cdef int CATEGORY, NUMBER, TOKENS, SIGN

@cython.final
cdef class Feature:
    cdef public object name, value
    cdef public dict cells
    cdef public list levels
    cdef public Term counted, slope
    cdef public Effect count_effect, slope_effect, residual_effect
    cdef public Knots knots
    cdef public Spread spread
    cdef public long long order, learned, stamp, event
    cdef public double relevance, attention, strength
    cdef public bint has_numbers
    cdef object key
    cdef int kind
    cdef Cell cell
    cdef double number, evidence, correction, standard, coordinate, borrowed, contribution

    cpdef void start_numbers(self, double first)
    cdef inline Py_ssize_t size(self) noexcept
    cdef void hold(self, value, bint symmetric)
    cdef void hold_number(self, value, double number) noexcept
    cdef void hold_category(self, value, Cell cell) noexcept
    @cython.locals(cell=Cell)
    cdef void weigh(self, BaseRate base) noexcept
    cdef double contribute(self, double corrections_share) noexcept
    cdef double part(self, double evidence, double correction, double corrections_share) noexcept
    cdef bint speaks(self, long long event) noexcept
    cdef void judge(self, Width width, double base_error, double base_variance, double error, double variance) noexcept
    @cython.locals(cell=Cell, low=Knot, high=Knot)
    cdef Py_ssize_t learn(self, BaseRate base, bint label, double weight, double error, double surprise)
    cdef void _give_level(self, Cell cell)
    cpdef value_at(self, Py_ssize_t level)
    @cython.locals(cell=Cell)
    cdef Cell _cell_for(self, value)
