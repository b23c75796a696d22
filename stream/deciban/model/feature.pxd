cimport cython

from deciban.model.base_rate cimport BaseRate, clip
from deciban.model.cell cimport Cell
from deciban.model.knots cimport Knot, Knots
from deciban.model.relevance cimport Effect, Width
from deciban.model.shares cimport Term
from deciban.model.spread cimport Spread

@cython.final
cdef class Feature:
    cdef public object name, value
    cdef public dict cells
    cdef public list levels
    cdef public Term counted, slope
    cdef public Effect count_effect, slope_effect, residual_effect
    cdef public Knots knots
    cdef public Spread spread
    cdef public long long order, learned, event
    cdef public double relevance, attention, strength, scale, contribution
    cdef public bint has_numbers
    cdef int kind
    cdef Cell cell
    cdef double number, evidence, correction, standard, coordinate

    cpdef void start_numbers(self, double first)
    cpdef Py_ssize_t size(self)
    @cython.locals(cell=Cell)
    cdef void weigh(self, BaseRate base)
    cdef void judge(self, Width width, double base_error, double base_variance, double error, double variance) noexcept
    @cython.locals(cell=Cell, low=Knot, high=Knot)
    cdef void learn(self, BaseRate base, bint label, double weight, double error, double surprise)
    @cython.locals(cell=Cell)
    cdef Cell _cell_for(self, value)
