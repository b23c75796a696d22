cimport cython
from libc cimport math

cdef double KEPT, PRIOR_VARIANCE, EXPECTED_RELEVANT, FULL_WIDTH

@cython.final
cdef class Effect:
    cdef public double score, information

    cdef void observe(self, double value, double error, double variance) noexcept
    cdef double bayes_factor(self) noexcept

@cython.final
cdef class Width:
    cdef public double features, relevant, prior, caution

    cdef void observe(self, double features, double relevant, long long labels) noexcept
    cdef bint is_settled(self, double features) noexcept
    cpdef void derive(self) noexcept
    cdef double relevance(self, double bayes_factor) noexcept
    cdef double first_share(self) noexcept
