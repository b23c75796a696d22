cimport cython

from deciban.events.paths cimport covers, find, find_all, find_first
from deciban.events.times cimport TimeField, TimeReader
from deciban.events.values cimport as_text

cdef Py_ssize_t MAX_DEPTH, MAX_FEATURES, MAX_NAME_LENGTH
cdef object _MIN_INT, _MAX_INT

@cython.final
cdef class FeatureReader:
    cdef readonly object derivations
    cdef tuple _listed
    cdef str _path, _decimal, _label
    cdef TimeReader _time
    cdef list _own_times, _other_times
    cdef frozenset _categorical, _ignored, _text, _numbers, _private, _special, _special_in_object
    cdef dict _entities
    cdef bint _object_only, _as_written, _converts, _has_parts

    @cython.locals(name=str, field=TimeField, features=dict)
    cpdef dict read(self, dict fields, time=*, bint is_event=*, bint is_written=*)
    cdef bint _is_bare_label(self, dict fields)
    cdef dict _chosen(self, dict fields)
    @cython.locals(name=str)
    cdef void _add_entities(self, dict fields, dict into)
    cdef dict _flat(self, dict fields, frozenset skipped)
    @cython.locals(name=str)
    cdef void _flatten(self, dict fields, str prefix, int depth, frozenset skipped, dict into)
    cdef void _add_list(self, str name, list items, int depth, dict into)
    cdef list _plain_list(self, str name, list values)
    cdef _plain(self, str name, value)
    cdef bint _is_hashed(self, str name, str text)
    cdef bint _is_one_number(self, str name, value)

cdef bint _has_objects(list items)
cdef void _put(str name, value, dict into)
cdef void _check_name(str name)
@cython.locals(count=Py_ssize_t)
cpdef check_count(dict features)
@cython.locals(name=str, longest=Py_ssize_t)
cdef bint _is_plain(dict fields)
cdef _scalar(str name, value, bint categorical)
