cimport cython
from libc cimport math

from deciban.model.base_rate cimport BaseRate

cdef double CORRECTION_RATE, SQUARES_KEPT

@cython.final
cdef class Cell:
    cdef public double yes, no, correction, squares
    cdef public long long stamp
    cdef public int level

    cpdef double evidence(self, BaseRate base) noexcept
    cpdef double agreement(self, BaseRate base) noexcept
    cpdef double faded_correction(self, BaseRate base) noexcept
    cdef void fade(self, BaseRate base) noexcept
    cdef void learn(self, BaseRate base, bint label, double weight, double error) noexcept
    cdef void take_from(self, Cell other, double part) noexcept
