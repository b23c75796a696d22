cimport cython
from libc cimport math

from deciban.model cimport bounds
from deciban.model.leaves cimport grower as growing
from deciban.model.leaves cimport sample as samples
from deciban.model.leaves cimport tree as trees
from deciban.model.leaves.bag cimport Bag
from deciban.model.leaves.columns cimport Columns
from deciban.model.leaves.grower cimport Grower
from deciban.model.leaves.sample cimport Sample
from deciban.model.leaves.tree cimport Tree

cdef double RATE, MAX_STEP

@cython.final
cdef class Round:
    cdef Sample _sample
    cdef int _number
    cdef Tree _old
    cdef double[::1] _weights, _errors, _doubts, _totals

    @cython.locals(tree=Tree, each=int, row=int, count=int)
    cdef void _find_errors(self, Sample sample, list forest, double clock) noexcept
    @cython.locals(bag=Bag, grower=Grower)
    cdef Tree grow(self, Columns columns, pairs, int room, double proof)
    @cython.locals(row=int, node=int, left=int)
    cdef void fill_cells(self, Tree tree) noexcept
