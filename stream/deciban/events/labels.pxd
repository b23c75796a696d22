cimport cython

from deciban.events.values cimport as_text

@cython.final
cdef class LabelReader:
    cdef dict _meanings
    cdef object _true, _false
    cdef bint _filled

    cpdef read(self, value)
