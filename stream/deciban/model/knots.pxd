cimport cython
from libc cimport math

from deciban.model.base_rate cimport BaseRate
from deciban.model.cell cimport Cell

cdef Py_ssize_t EXACT_KNOTS, MAX_KNOTS, REVIEW_EVERY
cdef double HORIZON, INFINITE

@cython.final
@cython.no_gc
cdef class Knot:
    cdef public double position, traffic, rank, passing, demand
    cdef public Cell cell

@cython.final
cdef class Knots:
    cdef public list knots
    cdef public Knot floor
    cdef public long long seen
    cdef public double traffic, crowded
    cdef Knot lower, upper
    cdef double[::1] _positions
    cdef Py_ssize_t index
    cdef double fraction, evidence, correction, rank

    @cython.locals(low=Py_ssize_t, span=Py_ssize_t)
    cdef inline void locate(self, double value) noexcept
    cdef void weigh(self, double value, BaseRate base) noexcept
    cdef inline double _between(self, double lower, double upper) noexcept
    @cython.locals(added=bint)
    cdef void learn(self, double value, BaseRate base, bint label, double weight, double error, double surprise) noexcept
    cdef void _add(self, double value, Knot gap, BaseRate base)
    cdef void _inherit(self, Knot heir, Knot donor, double traffic, BaseRate base) noexcept
    cdef void _move(self, Knot donor, Knot heir, double part, BaseRate base) noexcept
    @cython.locals(knot=Knot, index=Py_ssize_t)
    cpdef void reindex(self)
    @cython.locals(knot=Knot, index=Py_ssize_t)
    cdef void _merge_quietest(self, BaseRate base)
    @cython.locals(knot=Knot)
    cdef void _review(self, double kept)
