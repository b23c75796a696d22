cimport cython

from deciban.model.counts.cells cimport BaseRate
from deciban.model.regression.kalman cimport Filter, Term

cdef double RUN_RATE, RECENT_RATE, LASTING_RATE, SHORTEST_SPAN, MAX_ABSORBED
cdef unsigned int LEVER_KEY, CURVED_KEY, BASE_KEY, LEAVES_KEY
cdef long long ERROR_HORIZON

@cython.final
cdef class BiasAndDrift:
    cdef public Term bias, run, recent, lasting, corrections
    cdef public list terms
    cdef public double run_mean, recent_mean, lasting_mean, typical_error, imbalance

    cpdef double lever(self) noexcept
    cdef bint is_drift(self, Term term) noexcept
    cdef void follow(self, double surprise, double error, double weight) noexcept
    cdef void absorb(self, double error, double weight, BaseRate base) noexcept
    cdef void note_error(self, double error, BaseRate base) noexcept
