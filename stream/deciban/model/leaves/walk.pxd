cimport cython

from deciban.model.features.feature cimport Feature, Readings
from deciban.model.leaves cimport columns as slots
from deciban.model.leaves cimport tree as trees
from deciban.model.leaves.columns cimport Columns
from deciban.model.leaves.tree cimport Tree

@cython.final
cdef class Walk:
    cdef double[::1] row, reaches, parts, sums
    cdef int[::1] nodes, strongest, _places
    cdef long long[::1] sets
    cdef list trees, features
    cdef readonly double total, constant
    cdef int count, groups, _room, _group_room
    cdef long long numbers, _unknown

    @cython.locals(number=int)
    cpdef void take(self, list forest, Columns columns, Readings readings, bint is_partial, long long labels)
    @cython.locals(read=cython.longlong, visit=int, left=int)
    cdef void _descend(self, Tree tree, int start, int node, double reach, long long used) noexcept
    @cython.locals(size=int, place=int, visit=int, group=int, used=cython.longlong)
    cdef void group(self)
    @cython.locals(used=cython.longlong, slot=int)
    cdef Feature only_feature(self, int group)
    @cython.locals(visit=int)
    cdef void _reserve(self, int room)
