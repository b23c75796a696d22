cimport cython

@cython.final
cdef class FeatureReader:
    cdef tuple _listed
    cdef str _path
    cdef frozenset _categorical, _ignored, _special, _special_in_object
    cdef bint _object_only, _as_written

    cpdef dict read(self, dict fields)
    cdef dict _flat(self, dict fields, frozenset skipped)
    @cython.locals(name=str)
    cdef void _flatten(self, dict fields, str prefix, int depth, frozenset skipped, dict into)

@cython.locals(count=Py_ssize_t)
cpdef check_count(dict features)
@cython.locals(name=str, longest=Py_ssize_t)
cdef bint _is_plain(dict fields)
cdef _scalar(str name, value, bint categorical)
