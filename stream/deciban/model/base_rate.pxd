cimport cython
from libc cimport math

@cython.final
cdef class BaseRate:
    cdef public double smoothing, fading, yes, no, rate, per_yes, per_no, log_odds
    cdef public long long labels

    cdef void count(self, bint label, double weight) noexcept
    cdef double relative(self, double weight) noexcept
    cpdef double kept(self, long long stamp) noexcept
    cpdef void derive(self) noexcept
