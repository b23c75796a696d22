cimport cython

from deciban.model cimport flat
from deciban.model.features.feature cimport Feature, Readings
from deciban.model.leaves cimport columns as slots
from deciban.model.leaves cimport tree as trees
from deciban.model.leaves.columns cimport Columns
from deciban.model.leaves.tree cimport Tree

cdef Py_ssize_t SPARSE

@cython.final
cdef class Walk:
    cdef flat.Visit* visits
    cdef double* row
    cdef double* sums
    cdef long long* sets
    cdef int* _places
    cdef int* _marks
    cdef list trees, features, _held, _held_for_room
    cdef readonly double total, constant
    cdef Py_ssize_t count, groups, _room
    cdef long long numbers
    cdef bint is_plain

    cdef void take(self, list forest, Columns columns, Readings readings, bint is_partial, long long labels)
    @cython.locals(root=Py_ssize_t, count=Py_ssize_t, done=Py_ssize_t, left=Py_ssize_t, is_over=int, side=int)
    cdef void descend(self, list forest, Columns columns, double* row, long long unknown)
    @cython.locals(tree=Tree, root=Py_ssize_t)
    cdef void _start_at_roots(self, list forest)
    @cython.locals(size=Py_ssize_t, place=Py_ssize_t, index=Py_ssize_t, group=Py_ssize_t, groups=Py_ssize_t, is_new=Py_ssize_t)
    cdef void group(self) noexcept
    @cython.locals(index=Py_ssize_t, strongest=Py_ssize_t)
    cdef Py_ssize_t strongest(self, Py_ssize_t group) noexcept
    @cython.locals(used=cython.longlong, slot=int)
    cdef Feature only_feature(self, Py_ssize_t group)
    cdef void _reserve(self, Py_ssize_t room)

cdef void _reach(flat.Visit* visit, flat.Leaf* leaves, Py_ssize_t node, long long used, double reach) noexcept
