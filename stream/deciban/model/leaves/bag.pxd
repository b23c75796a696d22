cimport cython
from libc cimport math

from deciban.model cimport flat
from deciban.model.leaves cimport columns as slots
from deciban.model.leaves.columns cimport Columns
from deciban.model.leaves.sample cimport Sample
from deciban.model.leaves.tree cimport Tree

cdef int MOST_ROWS, MOST_SLOTS, WIDTH, CUTS, BINS, ABSENT, PROBES
cdef double CLOSE

@cython.final
cdef class Bag:
    cdef Sample sample
    cdef Py_ssize_t size, width
    cdef list _held
    cdef int* rows
    cdef double* errors
    cdef double* doubts
    cdef unsigned char* bins
    cdef int* column
    cdef int* minus
    cdef int* has_levels
    cdef int* _cutters
    cdef double* _cuts
    cdef double* _values

    @cython.locals(row=Py_ssize_t, size=Py_ssize_t, index=Py_ssize_t)
    cdef void choose_rows(self, double* errors, double* doubts) noexcept
    @cython.locals(slot=int, drawn=list)
    cdef void choose_columns(self, Columns columns, pairs)
    cdef void _add_column(self, Columns columns, int slot, int minus) noexcept
    @cython.locals(one=int, other=int)
    cdef void add_differences(self, Columns columns) noexcept
    @cython.locals(near=int, probe=int, at=int, row=int, other=int, far=int)
    cdef bint _are_close(self, int first, int second) noexcept
    @cython.locals(cut=int, place=Py_ssize_t, index=Py_ssize_t, low=Py_ssize_t, width=Py_ssize_t, value=double)
    cdef void bin(self, Tree old) noexcept
    @cython.locals(index=Py_ssize_t)
    cdef void _gather(self, int column, int minus) noexcept
    @cython.locals(count=int, node=int, at=int, value=double)
    cdef void _find_cuts(self, int column, int minus, Tree old) noexcept
