cimport cython

from deciban_connectors cimport raw

cdef Py_ssize_t HEAD
cdef bint _BIG_ENDIAN

@cython.final
cdef class Inputs:
    cdef long long labels
    cdef Py_ssize_t _count, _room, _mask
    cdef bytearray _bytes
    cdef unsigned int[::1] _words
    cdef float[::1] _floats
    cdef int[::1] _slots

    cdef void _reserve(self, Py_ssize_t count)
    cdef void start(self, long long labels, Py_ssize_t most)
    cdef void add(self, unsigned int key, double value) noexcept
    @cython.locals(index=Py_ssize_t)
    cdef bytes pack(self)
    @cython.locals(index=Py_ssize_t, size=Py_ssize_t, slot=Py_ssize_t)
    cdef void unpack(self, bytes packed)
    @cython.locals(index=Py_ssize_t)
    cdef double of(self, unsigned int key) noexcept
    @cython.locals(slot=Py_ssize_t)
    cdef inline Py_ssize_t _slot_of(self, unsigned int key) noexcept

cpdef bytes little_endian(bytes packed, str typecode)
