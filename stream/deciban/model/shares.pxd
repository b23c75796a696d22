cimport cython
from libc cimport math

from deciban.model cimport bounds

cdef Py_ssize_t CORE
cdef double PROCESS_NOISE, LATE_NOISE, MAX_LOG_RESTLESSNESS

@cython.final
cdef class Term:
    cdef public double share, variance, ceiling, strength, input
    cdef public unsigned int key
    cdef public int slot

@cython.final
cdef class Shares:
    cdef public list core
    cdef public double[::1] covariance, momentum
    cdef public double trend, trend_squares, log_restlessness
    cdef public Py_ssize_t span
    cdef double[::1] _gain

    cpdef void admit(self, Term term)
    cpdef void release(self, Term term)
    cdef void _seat(self, Term term, Py_ssize_t slot)
    @cython.locals(term=Term)
    cdef void step(self, list terms, double log_odds, double error, double curvature, bint prompt) noexcept
    @cython.locals(term=Term)
    cdef double _project(self, list terms) noexcept
    @cython.locals(term=Term)
    cdef void _step_core(self, double step, double shrink) noexcept
    @cython.locals(term=Term)
    cdef void _watch_lag(self, list terms, double error) noexcept
    @cython.locals(term=Term, best=Term, seated=Term, weakest=Py_ssize_t)
    cdef void promote(self, list terms, Py_ssize_t fixed)
