cimport cython

from deciban.events.paths cimport covers
from deciban.events.values cimport as_text

cdef char _IN_TEXT, _IN_BASE64

@cython.final
cdef class Gate:
    cdef readonly object privacy
    cdef dict _missing
    cdef frozenset _watched

    cpdef dict admit(self, dict fields, written, list secrets)
    @cython.locals(name=str, admitted=dict)
    cdef dict _object(self, str prefix, dict fields, int depth, bint is_partial, list secrets)
    cdef _value(self, str name, value, int depth, bint is_partial, list secrets)

cdef bint _mentions_unavailable(bytes written)
