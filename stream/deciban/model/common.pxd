cimport cython

from deciban.model cimport bounds
from deciban.model.base_rate cimport BaseRate
from deciban.model.shares cimport Shares, Term

@cython.final
cdef class Common:
    cdef public Term bias, run, recent, lasting, corrections
    cdef public list terms
    cdef public double run_mean, recent_mean, lasting_mean, typical_error, sharpness, sharpness_variance

    cdef void weigh(self, double corrections) noexcept
    cdef double prior(self, BaseRate base) noexcept
    cdef void follow(self, BaseRate base, double target, double weight, double error) noexcept
    cdef void sharpen(self, double target, double weight, double log_odds) noexcept
