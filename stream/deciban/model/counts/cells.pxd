cimport cython
from libc cimport math

cdef double CORRECTION_RATE, SQUARES_FORGOTTEN, FULL_PACE, RARE, DOUBT, RECENT_KEPT, BEYOND_CHANCE
cdef double LAG_HORIZON, STEADY_LAG, MOMENTUM, HORIZON

@cython.final
cdef class BaseRate:
    cdef public double smoothing, fading, expected, yes, no, rate, per_yes, per_no, log_odds, pace, caution, lag, step, clock
    cdef public long long labels

    cdef void count(self, double yes, double no) noexcept
    cdef double relative(self, double weight) noexcept
    cpdef double kept(self, long long stamp) noexcept
    cpdef double recency(self, long long stamp) noexcept
    cpdef double recent_labels(self) noexcept
    cpdef void derive(self) noexcept
    cdef void note_lag(self, double lag) noexcept
    cdef void heed_rarity(self) noexcept

cdef class Cell:
    cdef public double yes, no, correction, squares
    cdef public long long stamp
    cdef public int level

    @cython.final
    cdef double evidence(self, BaseRate base) noexcept
    @cython.final
    cdef double agreement(self, BaseRate base) noexcept
    @cython.final
    cdef double faded_correction(self, BaseRate base) noexcept
    cpdef void fade(self, BaseRate base) noexcept
    cpdef bint differs(self, BaseRate base) noexcept
    @cython.final
    cdef void count(self, BaseRate base, double yes, double no) noexcept
    @cython.final
    cdef void learn(self, BaseRate base, double yes, double no, double error) noexcept
    @cython.final
    cdef void take_from(self, Cell other, double part) noexcept
