cimport cython
from libc cimport math

from deciban.model cimport bounds
from deciban.model.leaves cimport bag as bags
from deciban.model.leaves cimport tree as trees
from deciban.model.leaves.bag cimport Bag
from deciban.model.leaves.columns cimport Columns
from deciban.model.leaves.sample cimport Sample
from deciban.model.leaves.tree cimport Tree

cdef int DEEPEST
cdef double PRIOR, LEAST, LUCK, GAINS_KEPT, INFINITE

@cython.final
cdef class Grower:
    cdef Bag bag
    cdef int[::1] _order, _near
    cdef double[::1] _histograms, _values
    cdef int[64] _start, _end, _histogram, _depth, _place, _lefts, _ranked
    cdef double[64] _error, _doubt, _gain

    @cython.locals(tree=Tree, index=int, best=int, node=int)
    cdef Tree grow(self, Columns columns, int room, double proof)
    @cython.locals(at=Py_ssize_t, position=int, place=Py_ssize_t, index=Py_ssize_t)
    cdef void _count(self, int node) noexcept
    @cython.locals(each=int, place=int, absent=int, rank=int, lefts=int, count=int, at=int, error=double, doubt=double)
    cdef void _find_split(self, int node) noexcept
    cdef inline bint _is_met(self, int at) noexcept
    @cython.locals(count=int, each=int, at=int)
    cdef int _rank(self, int first, bint by_error) noexcept
    cdef inline double _pull(self, int first, int each) noexcept
    cdef inline double _gain_of(self, int node, double error, double doubt) noexcept
    @cython.locals(low=int, high=int, index=int, larger=int, other=int, at=int, column=int, minus=int, left=int)
    cdef void _split(self, Tree tree, int node) noexcept
    @cython.locals(first=int, below=int, above=int, count=int, position=int, each=int, error=double, doubt=double)
    cdef double _exact_cut(self, int node) noexcept
    @cython.locals(gap=int, position=int, at=int)
    cdef void _sort_near(self, int count) noexcept
    @cython.locals(idle=cython.longlong, one=cython.longlong, node=int, slot=int)
    cdef Tree _pruned(self, Tree tree, Columns columns, double cost)

@cython.locals(_=int, unit=double, cut=double)
cdef double _roundest(double low, double high) noexcept
