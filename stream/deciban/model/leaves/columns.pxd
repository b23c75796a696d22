cimport cython

from deciban.model.counts.cells cimport BaseRate
from deciban.model.features cimport feature as features
from deciban.model.features cimport usual
from deciban.model.features.feature cimport Feature, Reading, Readings

cdef int SLOTS, ZERO, NUMBER, LEVEL, EVIDENCE, LEVELS, NO_LEVEL
cdef double MISSING

@cython.final
cdef class Columns:
    cdef public list features
    cdef public int[::1] kinds
    cdef public double[::1] gains
    cdef double[::1] promise
    cdef readonly int span
    cdef readonly long long numbers

    @cython.locals(before=Feature, one=cython.longlong)
    cpdef void seat(self, int slot, Feature feature, int kind)
    @cython.locals(slot=int)
    cpdef bint can_split(self, long long column, long long minus, bint by_level) except -1
    @cython.locals(reading=Reading, slot=int, one=cython.longlong, lacked=cython.longlong)
    cdef long long fill(self, double* row, Readings readings, bint is_partial) noexcept
    @cython.locals(slot=Py_ssize_t, level=int)
    cdef void mark(self, double* row, int* marks) noexcept
    @cython.locals(feature=Feature, slot=int, one=cython.longlong, unknown=cython.longlong)
    cdef long long unknown(self, long long lacked, long long labels) noexcept
    @cython.locals(feature=Feature, slot=int)
    cdef void weigh(self, BaseRate base) noexcept
    @cython.locals(slot=int, weakest=int)
    cdef Feature weakest(self, BaseRate base)

cdef double effect(Feature feature, BaseRate base) noexcept
cdef int kind_of(Feature feature, bint is_number) noexcept
