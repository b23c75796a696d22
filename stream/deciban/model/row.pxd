cimport cython

from deciban_connectors cimport raw

cdef int SMALL, WHOLE, REAL, TEXT, NO, YES, OTHER, END
cdef Py_ssize_t MOST_SLOTS, LONGEST_NAME, SPELT
cdef long long LARGEST_WHOLE
cdef object _pack, _unpack

cdef class Slots

@cython.final
cdef class Row:
    cdef readonly dict given
    cdef readonly Slots slots
    cdef readonly bytes data
    cdef dict _all

    @cython.locals(features=dict, cursor=Cursor)
    cpdef dict features(self)

@cython.final
cdef class Cursor:
    cdef object name
    cdef int kind
    cdef double number
    cdef bytes _data
    cdef list _names
    cdef Py_ssize_t _at, _start

    cdef void start(self, Row row) noexcept
    @cython.locals(head=int, slot=Py_ssize_t, start=Py_ssize_t)
    cdef bint advance(self) except -1
    @cython.locals(whole=cython.longlong)
    cdef value(self)
    cdef inline Py_ssize_t _take(self, Py_ssize_t size) except -1
    cdef Py_ssize_t _take_counted(self, Py_ssize_t size) except -1

@cython.final
cdef class Slots:
    cdef readonly list names
    cdef dict _slots
    cdef bytearray _buffer
    cdef Py_ssize_t _size
    cdef Cursor _cursor

    cpdef Py_ssize_t slot(self, str name) except -1
    cdef bint may_hold_any(self, dict features)
    cdef void start(self) noexcept
    cdef void add_whole(self, str name, long long value)
    cdef void add_real(self, str name, double value)
    cdef void add(self, str name, value)
    cdef Row row(self, dict given)
    @cython.locals(cursor=Cursor, size=Py_ssize_t)
    cpdef bytes packed(self, Row row)
    cdef void _add_counted(self, str name, int kind, Py_ssize_t size, bytes data)
    cdef void _put_counted(self, Py_ssize_t at, Py_ssize_t size, bytes data) noexcept
    @cython.locals(spelt=bytes)
    cdef inline Py_ssize_t _open(self, str name, int kind, Py_ssize_t size) except -1
    cdef inline Py_ssize_t _reserve(self, Py_ssize_t size) except -1
