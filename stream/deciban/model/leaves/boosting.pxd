cimport cython

from deciban.model cimport bounds, flat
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
    cdef list _held
    cdef double* _weights
    cdef double* _errors
    cdef double* _doubts

    @cython.locals(tree=Tree, number=Py_ssize_t, row=Py_ssize_t, size=Py_ssize_t, nodes=Py_ssize_t, count=Py_ssize_t, at=Py_ssize_t, node=Py_ssize_t)
    cdef void _add_up_others(self, Sample sample, list forest, double* sums)
    @cython.locals(row=Py_ssize_t)
    cdef void _find_errors(self, Sample sample, double* log_odds) noexcept
    @cython.locals(bag=Bag, grower=Grower)
    cdef Tree grow(self, Columns columns, pairs, int room, double proof)
    @cython.locals(row=Py_ssize_t, node=int)
    cdef void fill_cells(self, Tree tree) noexcept
