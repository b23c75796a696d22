cimport cython
from libc cimport math

from deciban.model cimport flat
from deciban.model.leaves cimport bag as bags
from deciban.model.leaves cimport tree as trees
from deciban.model.leaves.bag cimport Bag
from deciban.model.leaves.columns cimport Columns
from deciban.model.leaves.sample cimport Sample
from deciban.model.leaves.tree cimport Tree

cdef int DEEPEST, INDEX
cdef double PRIOR, LEAST, LUCK, GAINS_KEPT, INFINITE

@cython.final
cdef class Grower:
    cdef Bag bag
    cdef list _held
    cdef int* _order
    cdef int* _spare
    cdef int* _near
    cdef int* _start
    cdef int* _end
    cdef int* _histogram
    cdef int* _depth
    cdef int* _place
    cdef int* _lefts
    cdef int* _ranked
    cdef double* _histograms
    cdef double* _values
    cdef double* _error
    cdef double* _doubt
    cdef double* _gain
    cdef double* _pulls

    @cython.locals(tree=Tree, index=int, best=int, node=int)
    cdef Tree grow(self, Columns columns, int room, double proof)
    @cython.locals(at=Py_ssize_t, position=Py_ssize_t, place=Py_ssize_t, index=Py_ssize_t, first=Py_ssize_t, stride=Py_ssize_t)
    cdef void _count(self, int node) noexcept
    @cython.locals(each=Py_ssize_t, place=Py_ssize_t, absent=int)
    cdef void _find_split(self, int node) noexcept
    @cython.locals(each=Py_ssize_t, rank=Py_ssize_t, lefts=int, error=double, doubt=double)
    cdef inline void _try_splits(self, int node, Py_ssize_t place, Py_ssize_t count, int absent, double luck) noexcept
    cdef inline bint _is_met(self, Py_ssize_t at) noexcept
    @cython.locals(count=Py_ssize_t, each=Py_ssize_t, at=Py_ssize_t, rank=Py_ssize_t)
    cdef Py_ssize_t _rank(self, Py_ssize_t first, bint by_error) noexcept
    cdef inline double _gain_of(self, int node, double error, double doubt) noexcept
    @cython.locals(larger=int, other=Py_ssize_t, first=Py_ssize_t, at=Py_ssize_t, levels=int)
    cdef void _split(self, Tree tree, int node) noexcept
    @cython.locals(below=int, above=int, count=Py_ssize_t, position=Py_ssize_t, index=Py_ssize_t, each=int, error=double, doubt=double)
    cdef double _exact_cut(self, int node) noexcept
    @cython.locals(gap=Py_ssize_t, position=Py_ssize_t, at=Py_ssize_t)
    cdef void _sort_near(self, Py_ssize_t count) noexcept
    @cython.locals(idle=cython.longlong, one=cython.longlong, node=int, slot=int)
    cdef Tree _pruned(self, Tree tree, Columns columns, double cost)

@cython.locals(_=int, unit=double, cut=double)
cdef double _roundest(double low, double high) noexcept
