cimport cython

from deciban.model.cell cimport Cell
from deciban.model.feature cimport Feature

@cython.final
cdef class Reading:
    cdef dict features, unknown
    cdef tuple named_pairs
    cdef list present, _found
    cdef long long event
    cdef Py_ssize_t _count
    cdef bint symmetric

    @cython.locals(feature=Feature, index=Py_ssize_t)
    cdef bint holds(self, dict x)
    @cython.locals(feature=Feature)
    cdef void read(self, dict x)
    @cython.locals(cell=Cell, number=double)
    cdef bint _take_usual(self, Feature feature, value)
    @cython.locals(feature=Feature)
    cdef void _take(self, name, plain)
    cdef inline void _note(self, Feature feature) noexcept
    cdef _joint_value(self, dict x, tuple pair)
    @cython.locals(feature=Feature, same=bint)
    cdef void _put_in_order(self) noexcept
