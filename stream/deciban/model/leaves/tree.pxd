cimport cython

from deciban.model cimport flat
from deciban.model.leaves cimport columns as slots

cdef int NODES
cdef double INFINITE

@cython.final
cdef class Tree:
    cdef readonly int size
    cdef flat.Leaf* leaves
    cdef list _held, conditions

    @cython.locals(one=cython.longlong)
    cpdef int split(self, int node, int column, int minus, double cut, int levels, int missing) noexcept
    cpdef void fill(self, int node, double yes, double no, double weight, double doubt) noexcept
    cpdef tuple stored(self, int node)
    @cython.locals(nodes=cython.longlong, node=int)
    cdef long long splits_on(self, int column) noexcept
    @cython.locals(tree=Tree, sources=list, node=int, source=int)
    cdef Tree without(self, long long splits)
    @cython.locals(node=int)
    cdef void add_up(self, double* totals, Py_ssize_t start) noexcept

cdef double left_share(flat.Leaf* leaves, Py_ssize_t left) noexcept
