cimport cython
from libc cimport math

from deciban.model cimport bounds
from deciban.model.base_rate cimport BaseRate
from deciban.model.cell cimport Cell
from deciban.model.feature cimport Feature
from deciban.model.shares cimport Term

@cython.final
cdef class Pair:
    cdef public Feature first, second
    cdef public list grid
    cdef public Term term
    cdef public long long size, born
    cdef public double benefit, score, information
    cdef bint placed
    cdef Py_ssize_t corner
    cdef double down, across, evidence, correction, contribution

    @cython.locals(cell=Cell, row=Py_ssize_t, column=Py_ssize_t, neighbour=int)
    cdef void weigh(self, BaseRate base, long long event, double overlap) noexcept
    cdef double contribute(self, double scale, double corrections_share) noexcept
    @cython.locals(cell=Cell, neighbour=int)
    cdef void learn(self, BaseRate base, bint label, double weight, double error)
    cpdef tuple values_at(self, Py_ssize_t index)
    cdef inline double _part(self, int neighbour) noexcept
    cdef inline Py_ssize_t _index(self, int neighbour) noexcept
