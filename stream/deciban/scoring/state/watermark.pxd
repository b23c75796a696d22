cimport cython

cdef Py_ssize_t RECENT
cdef double PACE_MEMORY

@cython.final
cdef class Watermark:
    cdef readonly double window, now, pace
    cdef public double posted
    cdef readonly long long support
    cdef list _recent, _dissenting
    cdef long long _dissent, _rising

    cpdef bint is_set(self)
    cpdef bint is_wild(self, double time)
    cpdef double corrected(self, double time)
    cdef void observe(self, double time, arrival)
    cpdef double deadline(self, double start)
    cpdef bint is_running(self, double start)
    cdef double _unit(self)
    cdef void _confirm(self, double time)
    cdef void _dispute(self, double time)

cdef void _keep_recent(list times, double time)
@cython.locals(first=double, second=double, third=double, time=double)
cdef double _median(list times)
