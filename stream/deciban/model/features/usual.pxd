cimport cython

from deciban.model.counts.cells cimport BaseRate
from deciban.model.features.feature cimport Feature, Reading, Readings

cdef double USUAL
cdef long long GONE, REVIEW_EVERY

@cython.final
cdef class UsualFeatures:
    cdef public list all

    @cython.locals(reading=Reading, present=Py_ssize_t)
    cdef Py_ssize_t count(self, Readings readings) noexcept
    cdef bint is_partial(self, Py_ssize_t present) noexcept
    @cython.locals(feature=Feature)
    cdef list missing(self, Readings readings, Py_ssize_t present, BaseRate base)
    @cython.locals(reading=Reading, feature=Feature)
    cdef void review(self, Readings readings, BaseRate base)
