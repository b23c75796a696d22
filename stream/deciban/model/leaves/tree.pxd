cimport cython

from deciban.model cimport bounds
from deciban.model.leaves cimport columns as slots

cdef int NODES

@cython.final
cdef class Tree:
    cdef public int size
    cdef public int[64] left, column, minus, levels, missing, parent
    cdef public double[64] cut, yes, no, weight, doubt

    @cython.locals(level=int)
    cdef int side(self, int node, double value) noexcept
    @cython.locals(node=int, value=double)
    cdef int end(self, double[::1] values, int row, int stride) noexcept
    cdef double left_share(self, int node) noexcept
    cpdef int branch(self, int node) noexcept
    @cython.locals(one=cython.longlong)
    cdef long long reads(self, int node) noexcept
    @cython.locals(nodes=cython.longlong, one=cython.longlong, node=int)
    cdef long long splits_on(self, int column) noexcept
    @cython.locals(tree=Tree, sources=list, node=int, source=int)
    cdef Tree without(self, long long splits)
    @cython.locals(node=int)
    cdef void add_up(self, double[::1] totals, int start) noexcept
