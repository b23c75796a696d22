# raw.py is never compiled: a module that cimports this has these inlined instead.
from cpython.bytearray cimport PyByteArray_AS_STRING
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.string cimport memcmp, memcpy

cdef extern from "Python.h":
    bint PY_LITTLE_ENDIAN

cdef inline unsigned long long _little(unsigned long long word) noexcept:
    cdef unsigned long long swapped = 0
    cdef int place
    if PY_LITTLE_ENDIAN:
        return word
    for place in range(8):
        swapped = swapped << 8 | word >> 8 * place & 255
    return swapped

cdef inline double double_at(bytes data, Py_ssize_t at) noexcept:
    cdef unsigned long long word
    memcpy(&word, PyBytes_AS_STRING(data) + at, 8)
    return from_bits(_little(word))

cdef inline void put_double(bytearray buffer, Py_ssize_t at, double value) noexcept:
    cdef unsigned long long word = _little(bits_of(value))
    memcpy(PyByteArray_AS_STRING(buffer) + at, &word, 8)

cdef inline unsigned long long whole_at(bytes data, Py_ssize_t at, Py_ssize_t size) noexcept:
    cdef unsigned char* start = <unsigned char*>PyBytes_AS_STRING(data) + at
    cdef unsigned long long value = 0
    cdef Py_ssize_t place
    for place in range(size):
        value = value << 8 | start[place]
    return value

cdef inline void put_whole(bytearray buffer, Py_ssize_t at, Py_ssize_t size, unsigned long long value) noexcept:
    cdef unsigned char* start = <unsigned char*>PyByteArray_AS_STRING(buffer) + at
    cdef Py_ssize_t place
    for place in range(size):
        start[place] = value >> 8 * (size - 1 - place) & 255

cdef inline unsigned long long bits_of(double value) noexcept:
    cdef unsigned long long bits
    memcpy(&bits, &value, 8)
    return bits

cdef inline double from_bits(unsigned long long bits) noexcept:
    cdef double value
    memcpy(&value, &bits, 8)
    return value

cdef inline str text_at(bytes data, Py_ssize_t at, Py_ssize_t size):
    return PyUnicode_DecodeUTF8(PyBytes_AS_STRING(data) + at, size, NULL)

cdef inline void put_bytes(bytearray buffer, Py_ssize_t at, bytes data, Py_ssize_t start, Py_ssize_t size) noexcept:
    memcpy(PyByteArray_AS_STRING(buffer) + at, PyBytes_AS_STRING(data) + start, size)

cdef inline int compare(bytes data, Py_ssize_t at, bytes other, Py_ssize_t other_at, Py_ssize_t size) noexcept:
    return memcmp(PyBytes_AS_STRING(data) + at, PyBytes_AS_STRING(other) + other_at, size)

cdef inline bytes first_bytes(bytearray buffer, Py_ssize_t size):
    return PyBytes_FromStringAndSize(PyByteArray_AS_STRING(buffer), size)

cdef inline Py_ssize_t common_end(bytes data, bytes other) noexcept:
    cdef char* one = PyBytes_AS_STRING(data) + len(data)
    cdef char* two = PyBytes_AS_STRING(other) + len(other)
    cdef Py_ssize_t size = min(len(data), len(other)), count = 0
    while count + 8 <= size and not memcmp(one - count - 8, two - count - 8, 8):
        count += 8
    while count < size and one[-count - 1] == two[-count - 1]:
        count += 1
    return count
