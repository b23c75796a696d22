cimport cython
from libc cimport math

from deciban.model cimport bounds
from deciban.model.feature cimport Feature

cdef double KEPT, ALIKE, FEWEST_SAMPLES, LARGEST_RATIO
cdef Py_ssize_t MOMENTS

@cython.final
cdef class Link:
    cdef public Feature feature, twin
    cdef public double correlation, ratio

@cython.final
cdef class Twins:
    cdef public list owners, links
    cdef public double[::1] moments

    @cython.locals(link=Link, covered=Feature)
    cdef void stand_in(self, long long event) noexcept
    @cython.locals(feature=Feature, other=Feature)
    cdef void observe(self, list present, long long event)
    @cython.locals(feature=Feature)
    cpdef void review(self)
    cdef Link _link(self, Py_ssize_t seat, Py_ssize_t other)
    cdef void _clear(self, Py_ssize_t seat)
    cdef inline Py_ssize_t _at(self, Py_ssize_t seat, Py_ssize_t other) noexcept
    cdef inline void _add(self, Py_ssize_t at, double value) noexcept
