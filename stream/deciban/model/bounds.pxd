from libc cimport math

cdef Py_ssize_t NUMBER_LEVELS, LEVELS

cpdef double probability(double log_odds) noexcept
cdef bint one_in_eight(long long count) noexcept
cdef double clip(double value, double limit) noexcept
