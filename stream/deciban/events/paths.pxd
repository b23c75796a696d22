cimport cython

cdef Py_ssize_t MAX_NAME_LENGTH

@cython.locals(dot=Py_ssize_t)
cpdef find(dict fields, str path)
cpdef find_first(dict fields, tuple paths)
cpdef find_all(dict fields, str path)
@cython.locals(dot=Py_ssize_t)
cpdef bint covers(frozenset names, str name)
