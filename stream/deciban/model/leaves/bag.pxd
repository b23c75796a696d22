cimport cython
from libc cimport math

from deciban.model cimport bounds
from deciban.model.leaves cimport columns as slots
from deciban.model.leaves.columns cimport Columns
from deciban.model.leaves.sample cimport Sample
from deciban.model.leaves.tree cimport Tree

cdef int MOST_ROWS, MOST_SLOTS, WIDTH, CUTS, BINS, ABSENT, PROBES
cdef double CLOSE

@cython.final
cdef class Bag:
    cdef Sample sample
    cdef int size, width
    cdef int[::1] rows
    cdef double[::1] errors, doubts
    cdef unsigned char[::1] bins
    cdef int[28] column, minus, has_levels
    cdef int[15] _cutters
    cdef double[15] _cuts

    @cython.locals(row=int)
    cdef void _choose_rows(self, double[::1] errors, double[::1] doubts) noexcept
    @cython.locals(slot=int, drawn=list)
    cdef void choose_columns(self, Columns columns, pairs)
    cdef void _add_column(self, Columns columns, int slot, int minus) noexcept
    @cython.locals(one=int, other=int)
    cdef void add_differences(self, Columns columns) noexcept
    @cython.locals(near=int, probe=int, at=int, row=int, other=int, far=int)
    cdef bint _are_close(self, int first, int second) noexcept
    @cython.locals(cut=int, place=int, index=int, low=int)
    cdef void bin(self, Tree old) noexcept
    @cython.locals(count=int, node=int, at=int, value=double)
    cdef void _find_cuts(self, int column, int minus, Tree old) noexcept
