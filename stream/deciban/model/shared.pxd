cimport cython

from deciban.model cimport bounds
from deciban.model.learner cimport Learner

@cython.final
cdef class Shared:
    cdef readonly Learner learner
    cdef object _take, _give

    cpdef dict probabilities(self, x)
    cpdef learn(self, x, y, w)
