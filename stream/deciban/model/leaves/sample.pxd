cimport cython
from libc cimport math

from deciban.model.leaves cimport columns as slots
from deciban.model.leaves.tree cimport Tree

cdef int ROWS, TREES, YESES, EVENTS, OFFSET, IMPORTANCE, CLOCK, PRIORITY, FACTS

@cython.final
cdef class Sample:
    cdef readonly int size
    cdef int _room, _width
    cdef public long long random
    cdef public double threshold
    cdef double[::1] _values
    cdef double[::1] facts
    cdef unsigned char[::1] ends
    cdef list _queue

    cdef double draw(self) noexcept
    cdef void _reserve(self, int room, int width)
    @cython.locals(row=int)
    cpdef void open_column(self, int slot)
    @cython.locals(row=int, lowest=double, priority=double)
    cdef int offer(self, double importance, double clock) except -2
    @cython.locals(slot=int)
    cdef void put(self, int row, double[::1] values, int span, double yeses, double events, double offset) noexcept
    cdef double weight(self, int row, double clock, double floor) noexcept
    @cython.locals(value=double)
    cdef double value(self, int row, int column, int minus) noexcept
    cdef void route(self, int row, Tree tree, int number) noexcept
    @cython.locals(row=int)
    cpdef void route_all(self, Tree tree, int number) noexcept
    @cython.locals(row=int, value=double)
    cpdef void restore_column(self, int slot, int kind, double[::1] values)
    @cython.locals(at=int, count=int)
    cdef int blank(self, int slot, double value) except -1
