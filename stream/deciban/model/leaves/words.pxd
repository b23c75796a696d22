cimport cython

from deciban.model.features.feature cimport Feature, Reading, Readings
from deciban.model.leaves cimport columns as slots
from deciban.model.leaves cimport tree as trees
from deciban.model.leaves.columns cimport Columns
from deciban.model.leaves.tree cimport Tree
from deciban.model.leaves.walk cimport Walk

cdef double INFINITE

@cython.final
cdef class Condition:
    cdef int column, minus, levels
    cdef double low, high
    cdef bint takes_missing

    cdef void narrow(self, Tree tree, int node, int side) noexcept
    cdef str bounds(self)
    cdef str rule(self, Columns columns)

@cython.locals(condition=Condition, node=int)
cdef list conditions(Tree tree, int leaf)
@cython.locals(condition=Condition)
cpdef tuple rule(Tree tree, int leaf, Columns columns)
@cython.locals(condition=Condition, tree=Tree, reading=Reading, feature=Feature, slot=int)
cdef reason(Walk walk, int group, Readings readings, double log_odds, say)
cdef str _stated(name, Reading reading)
