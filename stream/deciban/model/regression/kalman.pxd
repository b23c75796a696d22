cimport cython
from libc cimport math

from deciban.model cimport bounds

cdef Py_ssize_t CORE
cdef double PROCESS_NOISE, MAX_LOG_NOISE_SCALE, OVERSHOOT, MOMENTUM_KEPT, TREND_KEPT
cdef double TREND_SQUARES_KEPT, LAGGING, NOISE_SCALE_RATE, STRENGTH_RATE, STRENGTH_KEPT, PROMOTION

@cython.final
cdef class Term:
    cdef public double share, variance, ceiling, strength, input
    cdef public unsigned int key
    cdef public int slot

@cython.final
cdef class Filter:
    cdef public list core
    cdef public double[1024] covariance
    cdef public double[32] momentum
    cdef public double trend, trend_squares, log_noise_scale
    cdef public Py_ssize_t span
    cdef double[32] _gain

    @cython.locals(slot=Py_ssize_t)
    cpdef void admit(self, Term term)
    cpdef void release(self, Term term)
    @cython.locals(slot=Py_ssize_t, other=Py_ssize_t)
    cdef void confine(self, Term term, double variance) noexcept
    cdef void _place(self, Term term, Py_ssize_t slot)
    @cython.locals(term=Term)
    cpdef void step(self, list terms, double log_odds, double error, double curvature, bint informs, bint prompt, double pace) noexcept
    @cython.locals(term=Term, gain=cython.p_double, covariance=cython.p_double, row=Py_ssize_t, i=Py_ssize_t)
    cdef double _project(self, list terms) noexcept
    @cython.locals(term=Term, gain=cython.p_double, covariance=cython.p_double, row=Py_ssize_t, i=Py_ssize_t, j=Py_ssize_t)
    cdef void _step_core(self, double step, double shrink) noexcept
    @cython.locals(term=Term)
    cdef void _watch_lag(self, list terms, double error) noexcept
    @cython.locals(term=Term, best=Term, held=Term, weakest=Py_ssize_t)
    cdef void promote(self, list terms, Py_ssize_t fixed)
