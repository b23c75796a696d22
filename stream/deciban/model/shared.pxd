cimport cython

from deciban.model cimport bounds
from deciban.model.learner cimport Learner

@cython.final
cdef class Shared:
    cdef readonly Learner learner
    cdef object _turns
    cdef Py_ssize_t _threads

    cdef inline void _take(self)
    cdef inline void _give(self) noexcept
    cpdef dict probabilities(self, x)
    cpdef learn(self, x, y, w)
