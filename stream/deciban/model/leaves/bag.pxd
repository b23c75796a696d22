cimport cython
from libc cimport math

from deciban.model.leaves cimport columns as slots
from deciban.model.leaves.columns cimport Columns
from deciban.model.leaves.sample cimport Sample

cdef int MOST_ROWS, MOST_SLOTS, WIDTH, CUTS, BINS, ABSENT, PROBES
cdef double CLOSE

@cython.final
cdef class Bag:
    cdef public long long random
    cdef int size, width
    cdef int[::1] rows, column, minus, _cutters
    cdef double[::1] errors, doubts, _cuts
    cdef unsigned char[::1] bins, has_levels

    cdef double draw(self) noexcept
    @cython.locals(row=int)
    cdef void choose_rows(self, double[::1] errors, double[::1] doubts, int count) noexcept
    @cython.locals(slot=int, drawn=list)
    cdef void choose_columns(self, Columns columns, int most)
    cdef void add_column(self, Columns columns, int slot, int minus) noexcept
    @cython.locals(one=int, other=int)
    cdef void add_differences(self, Columns columns, Sample sample) noexcept
    @cython.locals(near=int, probe=int, at=int, row=int, other=int, far=int)
    cdef bint _are_close(self, Sample sample, int first, int second) noexcept
    @cython.locals(cut=int, place=int, index=int, low=int)
    cdef void bin(self, Sample sample) noexcept
    @cython.locals(count=int, at=int, value=double)
    cdef void _find_cuts(self, Sample sample, int column, int minus) noexcept
