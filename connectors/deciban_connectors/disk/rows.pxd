cimport cython

from deciban_connectors cimport raw

cdef Py_ssize_t ROW_BYTES, LEAST_SPARED

@cython.final
cdef class _Cached:
    cdef readonly bytes key, value
    cdef long long commit
    cdef Py_ssize_t unchanged
    cdef bint is_pending

    cdef inline Py_ssize_t size(self)

@cython.final
cdef class Rows:
    cdef public long long cache_bytes
    cdef readonly dict pending
    cdef readonly long long pending_bytes
    cdef readonly bint on_disk
    cdef readonly object extent, disk
    cdef public object store_pending
    cdef tuple _orders
    cdef object _table, _commits
    cdef bint _journalled
    cdef dict _cache
    cdef list _written
    cdef bytearray _spilled
    cdef long long _size, _journal_size, _number

    @cython.locals(cached=_Cached)
    cpdef bytes get(self, bytes key)
    @cython.locals(cached=_Cached, same=Py_ssize_t)
    cpdef bint put(self, bytes key, bytes value) except -1
    cpdef bint is_cached(self, bytes key)
    cpdef bint needs_relief(self)
    cpdef relieve(self)
    cdef void _make_pending(self, _Cached cached)
    @cython.locals(cached=_Cached, written=list, number=cython.longlong)
    cdef _carry_forward(self)
    @cython.locals(cached=_Cached, changes=dict)
    cdef dict _as_journalled(self)
    @cython.locals(cached=_Cached, whole=list, size=Py_ssize_t)
    cdef _retire_pending(self)
    @cython.locals(spilled=bytearray, bit=Py_ssize_t)
    cdef bint _may_be_on_disk(self, bytes key) except -1
    cdef void _drop(self, _Cached cached)
    @cython.locals(cached=_Cached, written=list, moved=list, spilled=bytearray, bit=Py_ssize_t, number=cython.longlong)
    cdef _spill(self, long long cache_bytes)

cdef Py_ssize_t _bit_of(bytes key, bytearray bloom_filter) except -1
