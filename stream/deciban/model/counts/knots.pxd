cimport cython
from libc cimport math

from deciban.model cimport bounds, flat
from deciban.model.counts.cells cimport BaseRate, Cell

cdef Py_ssize_t EXACT_KNOTS, MAX_KNOTS, REVIEW_EVERY
cdef double HORIZON, CROWDED, KNOTS_PER_CUBE_ROOT, CHANCE, NATS_PER_SHARE
cdef double SPREAD_HORIZON, STANDARD_LIMIT, OUTLIER, INFINITE

@cython.final
cdef class Knot(Cell):
    cdef public double position, traffic, rank, passing

@cython.final
cdef class Place:
    cdef Py_ssize_t index
    cdef double fraction, evidence, correction, rank

    cdef inline double between(self, double lower, double upper) noexcept

@cython.final
cdef class Knots:
    cdef public list knots
    cdef public Knot floor
    cdef public long long seen
    cdef public double traffic, crowded
    cdef double[8] _eighths
    cdef double[72] _positions

    @cython.locals(knot=Knot, index=Py_ssize_t)
    cpdef void reindex(self)
    @cython.locals(low=Py_ssize_t, eights=Py_ssize_t, ones=Py_ssize_t, index=Py_ssize_t)
    cdef inline void locate(self, double value, Place place) noexcept
    @cython.locals(lower=Knot, upper=Knot)
    cdef void weigh(self, double value, BaseRate base, Place place) noexcept
    @cython.locals(lower=Knot, upper=Knot, added=bint)
    cdef void learn(self, double value, Place place, BaseRate base, double yes, double no, double error) noexcept
    cdef Knot _add(self, double value, Place place, Knot gap, BaseRate base)
    cdef void _inherit(self, Knot heir, Knot donor, double traffic, BaseRate base) noexcept
    cdef void _move(self, Knot donor, Knot heir, double part, BaseRate base) noexcept
    @cython.locals(knot=Knot, index=Py_ssize_t)
    cdef Py_ssize_t _least_worth(self, Knot spared) noexcept
    @cython.locals(knot=Knot, lower=Knot, upper=Knot)
    cdef double _information(self, Py_ssize_t index) noexcept
    cpdef bint are_exact(self) noexcept
    @cython.locals(knot=Knot, gap=Knot)
    cpdef void merge(self, Py_ssize_t index, BaseRate base)
    @cython.locals(knot=Knot)
    cdef void _review(self, double kept)

cdef double _pooling_loss(Cell cell, double part, Cell other) noexcept
cdef double _entropy(double yes, double no) noexcept

@cython.final
cdef class Spread:
    cdef public long long seen
    cdef public double mean, deviation

    cdef double standardise(self, double value) noexcept
    cdef void learn(self, double value) noexcept
    @cython.locals(low=Knot, high=Knot)
    cdef void confine(self, Knots knots) noexcept
