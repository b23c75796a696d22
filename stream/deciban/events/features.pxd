cimport cython

from deciban.events.times cimport TimeReader

@cython.final
cdef class FeatureReader:
    cdef readonly object derivations
    cdef tuple _listed
    cdef str _path, _decimal, _due, _label
    cdef TimeReader _time
    cdef list _own_time
    cdef frozenset _categorical, _ignored, _text, _numbers, _private, _special, _special_in_object
    cdef dict _times, _entities, _formats
    cdef bint _object_only, _as_written, _converts

    cpdef dict read(self, dict fields, time=*, bint is_event=*)
    cdef dict _chosen(self, dict fields)
    cdef void _add_entities(self, dict fields, dict into)
    cdef void _add_times(self, dict fields, time, dict own, dict others)
    cdef dict _flat(self, dict fields, frozenset skipped)
    @cython.locals(name=str)
    cdef void _flatten(self, dict fields, str prefix, int depth, frozenset skipped, dict into)
    cdef void _add_list(self, str name, list items, int depth, dict into)
    cdef list _plain_list(self, str name, list values)
    cdef _plain(self, str name, value)
    cdef bint _is_hashed(self, str name, str text)
    cdef bint _is_one_number(self, str name, value)

cdef _first_found(dict fields, tuple paths)
cdef bint _has_objects(list items)
cdef void _put(str name, value, dict into)
cdef void _check_name(str name)
@cython.locals(count=Py_ssize_t)
cpdef check_count(dict features)
@cython.locals(name=str, longest=Py_ssize_t)
cdef bint _is_plain(dict fields)
cdef _scalar(str name, value, bint categorical)
