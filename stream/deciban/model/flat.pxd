# flat.py is never compiled: a module that cimports this has these inlined instead.
from cpython.bytearray cimport PyByteArray_AS_STRING, PyByteArray_FromStringAndSize
from libc.string cimport memset

cdef extern from "Python.h":
    void untrack "PyObject_GC_UnTrack"(object container)

cdef struct Leaf:
    double yes, no, doubt, weight, cut
    long long reads
    int rights, levels
    unsigned char parent, tree, left, column, minus, missing

cdef struct Visit:
    Leaf* leaves
    Py_ssize_t node
    long long used
    double reach, part

cdef inline void* _room(list held, Py_ssize_t size) except NULL:
    memory = PyByteArray_FromStringAndSize(NULL, size + 64)
    held.append(memory)
    return <void*>((<size_t>PyByteArray_AS_STRING(memory) | 63) + 1)  # where a line of the cache starts

cdef inline double* doubles(list held, Py_ssize_t length) except NULL:
    return <double*>_room(held, length * sizeof(double))

cdef inline int* wholes(list held, Py_ssize_t length) except NULL:
    return <int*>_room(held, length * sizeof(int))

cdef inline long long* longs(list held, Py_ssize_t length) except NULL:
    return <long long*>_room(held, length * sizeof(long long))

cdef inline unsigned char* octets(list held, Py_ssize_t length) except NULL:
    return <unsigned char*>_room(held, length)

cdef inline Leaf* leaves(list held, Py_ssize_t length) except NULL:
    return <Leaf*>memset(_room(held, length * sizeof(Leaf)), 0, length * sizeof(Leaf))

cdef inline Visit* visits(list held, Py_ssize_t length) except NULL:
    return <Visit*>_room(held, length * sizeof(Visit))

cdef inline Leaf* leaf(Leaf* leaves, Py_ssize_t index) noexcept:
    return leaves + index

cdef inline Visit* visit(Visit* visits, Py_ssize_t index) noexcept:
    return visits + index

cdef inline Py_ssize_t scattered(unsigned long long bits) noexcept:
    return bits * 0x9E3779B97F4A7C15ULL >> 48
