cimport cython

from deciban.model cimport flat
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
    cdef str text

    cdef void narrow(self, flat.Leaf* split, int side) noexcept
    cdef str bounds(self)
    cdef str rule(self, Columns columns)

@cython.locals(condition=Condition, node=int, kept=list)
cdef list conditions(Tree tree, int leaf)
@cython.locals(condition=Condition)
cpdef tuple rule(Tree tree, int leaf, Columns columns)
@cython.locals(condition=Condition, feature=Feature, other=Feature, slot=int, side=int, is_difference=bint)
cdef reason(Walk walk, Py_ssize_t group, Readings readings, double log_odds, say)
@cython.locals(other=Feature, at=Py_ssize_t)
cdef void _involve(Feature feature, list involved)
cdef str _stated(name, Reading reading)
