cimport cython
from libc cimport math

from deciban.model cimport bounds

cdef double HORIZON, STANDARD_LIMIT, OUTLIER

@cython.final
cdef class Spread:
    cdef public long long seen
    cdef public double mean, deviation

    cpdef double standardise(self, double value) noexcept
    cdef void learn(self, double value) noexcept
    cdef void confine(self, double low, double high) noexcept
