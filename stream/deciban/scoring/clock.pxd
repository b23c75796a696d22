cimport cython

cdef Py_ssize_t VOTES, MIN_DISSENT

@cython.final
cdef class Clock:
    cdef readonly double window, now
    cdef bint by_field
    cdef list _votes
    cdef long long _support, _dissent

    cpdef bint is_set(self)
    cdef bint vote(self, double time, Py_ssize_t entries)
    cdef bint advance(self, double time)
    cdef bint wait(self, double seconds)
    cdef double horizon(self)
    cdef double deadline(self, double start)
    cdef bint is_running(self, double start)
    cdef double _agreed(self)
