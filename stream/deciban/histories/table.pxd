cimport cython

from deciban_connectors cimport raw
from deciban_connectors.disk.rows cimport Rows

cdef unsigned long long _WORD
cdef int STORED, CHANGED, ABSENT

@cython.final
cdef class Table:
    cdef readonly tuple columns
    cdef readonly Py_ssize_t number, width, changed
    cdef public long long size
    cdef long long[::1] keys
    cdef double[::1] cells, _blank
    cdef int[::1] _slots, _states, _changed
    cdef Rows _store
    cdef object _format, _fixed
    cdef tuple _arrays
    cdef bytearray _key, _value
    cdef list _names
    cdef bytes _suffix
    cdef bint _has_all
    cdef unsigned long long _multiplier
    cdef int _shift
    cdef Py_ssize_t _length

    @cython.locals(index=Py_ssize_t)
    cdef Py_ssize_t find(self, long long first, long long second) except -2
    @cython.locals(index=Py_ssize_t)
    cdef Py_ssize_t find_or_add(self, long long first, long long second) except -1
    @cython.locals(index=Py_ssize_t, place=Py_ssize_t)
    cpdef store_changes(self)
    @cython.locals(index=Py_ssize_t, place=Py_ssize_t)
    cdef void shed(self)
    cdef Py_ssize_t cached_bytes(self) noexcept
    cpdef long long nbytes(self) noexcept
    @cython.locals(column=Py_ssize_t)
    cpdef bytes encoded(self, dict cells)
    cpdef tuple decoded(self, bytes value)
    @cython.locals(start=Py_ssize_t)
    cdef bint _has_our_columns(self, bytes value)
    @cython.locals(index=Py_ssize_t, column=Py_ssize_t, value=bytes)
    cdef Py_ssize_t _fetch(self, long long first, long long second) except -1
    cdef Py_ssize_t _append(self, long long first, long long second) except -1
    cdef void _mark(self, Py_ssize_t index) noexcept
    @cython.locals(column=Py_ssize_t, cell=double)
    cdef void _read(self, Py_ssize_t index, bytes data)
    @cython.locals(column=Py_ssize_t)
    cdef bytes _value_of(self, Py_ssize_t index)
    cdef bytes _key_of(self, long long first, long long second)
    @cython.locals(index=Py_ssize_t)
    cdef void _reindex(self)
    @cython.locals(mixed=cython.ulonglong, slot=Py_ssize_t, index=Py_ssize_t)
    cdef Py_ssize_t _slot(self, long long first, long long second) noexcept
    cdef void _reserve(self, Py_ssize_t rows)
