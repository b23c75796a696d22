from libc cimport math

cdef double MAX_LOG_ODDS, SAMPLE

cpdef double probability(double log_odds) noexcept
cdef double lot(long long count) noexcept
cdef bint one_in_eight(long long count) noexcept
cdef double clip(double value, double limit) noexcept
cdef list zeros(Py_ssize_t length)
cdef list whole_zeros(Py_ssize_t length)
