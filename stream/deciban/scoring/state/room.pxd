cimport cython

from deciban.scoring cimport lots
from deciban.scoring.state cimport layout

cdef long long _ALL
cdef unsigned long long _SPREAD

@cython.final
cdef class Room:
    cdef public long long max_entries, max_size, entries, size, closed, kept_size, held

    cdef void count(self, bytes row, Py_ssize_t times)
    cpdef double load(self)

@cython.final
cdef class Sample:
    cdef readonly long long threshold
    cdef long long _floor, _offers
    cdef double _raised_at

    cpdef bint has(self, str case_id)
    cdef void review(self, Py_ssize_t entries, Room room, double now, double window)

cdef long long rank(str case_id) except -1
cdef long long _hash(str case_id) except -1
