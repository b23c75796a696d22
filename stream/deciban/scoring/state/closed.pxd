cimport cython

from deciban.scoring.state.room cimport Room
from deciban.scoring.state.watermark cimport Watermark

@cython.final
cdef class ClosedIds:
    cdef readonly dict endings, cases
    cdef readonly bint changed
    cdef Room _room
    cdef object _ids, _starts, _kept
    cdef dict _changed_cases, _amended
    cdef double _keep
    cdef Py_ssize_t _stored

    cdef void add(self, str case_id, ending, double start, case)
    cdef void make_room(self)
    cdef void expire(self, Watermark watermark)
    cdef void _put(self, str case_id, bytes packed)
    cdef void _forget_oldest(self)
