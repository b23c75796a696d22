cimport cython

cdef long long _ALL

@cython.final
cdef class Room:
    cdef public long long max_entries, max_size, entries, size, closed, kept_size

    cpdef double load(self)

@cython.final
cdef class Sample:
    cdef readonly long long threshold
    cdef long long _floor, _offers
    cdef double _raised_at

    cpdef bint has(self, str case_id)
    cdef void review(self, Py_ssize_t entries, Room room, double now, double window)
