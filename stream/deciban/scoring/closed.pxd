cimport cython

from deciban.scoring.clock cimport Clock

@cython.final
cdef class ClosedIds:
    cdef readonly dict endings
    cdef readonly bint changed
    cdef object _ids, _starts
    cdef Py_ssize_t _stored

    cdef void add(self, str case_id, ending, double start)
    cdef void trim(self, Py_ssize_t room)
    cdef void expire(self, Clock clock)
    cdef void _forget_oldest(self)
