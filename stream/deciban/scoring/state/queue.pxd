cimport cython

from deciban_connectors cimport raw
from deciban_connectors.disk.rows cimport Rows

cdef Py_ssize_t AHEAD

@cython.final
cdef class Queue:
    cdef Rows _rows
    cdef object _order
    cdef Py_ssize_t _group, _tag, _start, _width, _front, _sift_at
    cdef list _line, _heap
    cdef bytes _read_to

    @cython.locals(entry=bytes, line=list)
    cdef bint offer(self, bytes key, bytes row, bytes before)
    cdef bytes peek(self)
    @cython.locals(entry=bytes)
    cpdef str pop(self)
    cpdef bytes first(self)
    @cython.locals(row=bytes)
    cdef bint _holds(self, bytes entry)
    @cython.locals(entries=list, line=list, has_left=bint, entry=bytes, width=Py_ssize_t)
    cdef void _sift(self)
    cdef inline bytes _least(self)
    cdef bytes _take_least(self)
    cdef inline bint _is_heap_first(self)
    cdef inline bint _has(self, bytes row, bytes data, Py_ssize_t start)

cdef bint _precedes(bytes entry, bytes other) noexcept
