cimport cython
from libc cimport math

from deciban.model cimport bounds

cdef Py_ssize_t SIDE, OFFSET, SHARE, SIZE
cdef double WIDTH, LEAST_SLOPE, MOST_SLOPE, MOST_SHARE, MAX_LEVER, MAX_STEP, CREDIT, SETTLED, _TINY

@cython.final
cdef class Calibration:
    cdef public double[10] values
    cdef public double[100] covariance
    cdef public double lead
    cdef double[10] _inputs, _gain
    cdef double[100] _prior

    cpdef double share(self) noexcept
    @cython.locals(piece=Py_ssize_t)
    cdef double curve(self, double lever) noexcept
    cpdef double published(self, double base, double lever) noexcept
    cpdef double sharpness(self, double base, double lever, double evidence, double prior) noexcept
    cdef void keep_score(self, double base, double curved, double yeses, double events, double pending) noexcept
    cdef void fade_score(self, double share, double checked) noexcept
    @cython.locals(i=Py_ssize_t, j=Py_ssize_t, at=Py_ssize_t, piece=Py_ssize_t)
    cdef void learn(self, double base, double lever, double leaves, double yeses, double events, double forgotten) noexcept

cdef double _within(Py_ssize_t piece, double lever) noexcept
