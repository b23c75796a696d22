cimport cython
from libc.stdint cimport uint64_t

cdef uint64_t SEED, MIX, WORD

@cython.locals(length=Py_ssize_t, whole=Py_ssize_t, at=Py_ssize_t, digest=uint64_t, word=uint64_t)
cpdef uint64_t partition_of(bytes key, uint64_t partitions)

@cython.locals(at=Py_ssize_t, word=uint64_t)
cdef uint64_t _little_endian(bytes key, Py_ssize_t start, Py_ssize_t end)
