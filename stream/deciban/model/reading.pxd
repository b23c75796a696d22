cimport cython

from deciban.model.cell cimport Cell
from deciban.model.feature cimport Feature

cdef double LARGEST

@cython.final
cdef class Reading:
    cdef dict features, unknown
    cdef tuple named_pairs
    cdef list present, _found
    cdef long long event
    cdef bint symmetric, changed

    @cython.locals(feature=Feature)
    cdef void read(self, dict x)
    @cython.locals(cell=Cell, number=double)
    cdef bint _take_usual(self, Feature feature, value)
    @cython.locals(feature=Feature)
    cdef void _take(self, name, plain)
    cdef void _note(self, Feature feature)
    cdef _joint_value(self, dict x, tuple pair)
    @cython.locals(feature=Feature, same=bint)
    cdef void _put_in_order(self)
