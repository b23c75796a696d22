cimport cython
from libc cimport math

from deciban.model cimport bounds
from deciban.model.counts.cells cimport BaseRate, Cell
from deciban.model.features cimport feature as features
from deciban.model.features.feature cimport Feature, Reading, Readings
from deciban.model.regression.kalman cimport Filter, Term

@cython.final
cdef class Pair:
    cdef public Feature first, second
    cdef public list grid
    cdef public Term term
    cdef public long long size, born
    cdef public double gap
    cdef public object steps

@cython.final
cdef class PairReading:
    cdef Pair pair
    cdef Reading first, second
    cdef bint placed
    cdef Py_ssize_t corner
    cdef double down, across, evidence, correction, input, contribution, detail

    @cython.locals(cell=Cell, row=Py_ssize_t, column=Py_ssize_t, neighbour=int)
    cpdef void weigh(self, Pair pair, Readings readings, BaseRate base, double overlap) noexcept
    cpdef double contribute(self, double shrinkage, double corrections_share) noexcept
    @cython.locals(cell=Cell, neighbour=int)
    cdef void count(self, BaseRate base, double yes, double no, double error) noexcept
    cdef inline double _part(self, int neighbour) noexcept
    cdef inline Py_ssize_t _index(self, int neighbour) noexcept

@cython.final
cdef class Pairs:
    cdef Filter kalman
    cdef readonly double first_share, overlap
    cdef public list active

    @cython.locals(pair=Pair, size=Py_ssize_t)
    cdef Py_ssize_t size(self) noexcept
    @cython.locals(pair=Pair)
    cdef void pin(self, Feature first, Feature second, long long labels)
    cpdef void drop(self, Pair pair)
