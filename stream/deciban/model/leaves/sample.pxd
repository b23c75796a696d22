cimport cython
from libc cimport math

from deciban.model cimport flat
from deciban.model.leaves cimport columns as slots
from deciban.model.leaves cimport tree as trees
from deciban.model.leaves.tree cimport Tree

cdef Py_ssize_t ROWS, TREES, PADDING, YESES, EVENTS, OFFSET, IMPORTANCE, CLOCK, PRIORITY, FACTS

@cython.final
cdef class Sample:
    cdef readonly Py_ssize_t size
    cdef Py_ssize_t room, _width
    cdef public long long random
    cdef public double threshold
    cdef double _epoch
    cdef double[::1] values, facts, _priorities, _faded
    cdef unsigned char[::1] ends
    cdef int[::1] _queue

    cdef double draw(self) noexcept
    cdef void _reserve(self, Py_ssize_t room, Py_ssize_t width)
    @cython.locals(row=Py_ssize_t)
    cpdef void open_column(self, int slot)
    @cython.locals(row=Py_ssize_t, lowest=double, priority=double)
    cdef Py_ssize_t offer(self, double importance, double clock) except -2
    @cython.locals(row=Py_ssize_t)
    cdef void _build_queue(self)
    @cython.locals(child=Py_ssize_t)
    cdef void _sink(self, Py_ssize_t at, Py_ssize_t row, double priority) noexcept
    @cython.locals(slot=Py_ssize_t)
    cdef void put(self, Py_ssize_t row, double* values, int span, double yeses, double events, double offset) noexcept
    @cython.locals(row=Py_ssize_t, epoch=double, is_stale=bint)
    cdef void weigh(self, double* weights, double clock) noexcept
    @cython.locals(value=double)
    cdef double value(self, Py_ssize_t row, int column, int minus) noexcept
    @cython.locals(position=Py_ssize_t, middle=Py_ssize_t, others=Py_ssize_t, side=Py_ssize_t, level=int, is_difference=bint, by_level=bint, no_level=double)
    cdef Py_ssize_t part(self, flat.Leaf* leaf, int* order, int* spare, Py_ssize_t start, Py_ssize_t end) noexcept
    @cython.locals(position=Py_ssize_t, node=int, start=Py_ssize_t, end=Py_ssize_t)
    cdef void route(self, Tree tree, int number)
    @cython.locals(row=int, value=double)
    cpdef void restore_column(self, int slot, int kind, double[::1] values)
    @cython.locals(at=Py_ssize_t, count=int)
    cdef int blank(self, int slot, double value) except -1
