cimport cython

from deciban.model cimport row as rows
from deciban.model.features cimport feature as features
from deciban.model.features.feature cimport Feature, Reading, Readings
from deciban.model.parameters cimport Parameters
from deciban.model.row cimport Cursor, Row

cdef Py_ssize_t LONGEST_PLAIN, SPARE

@cython.final
cdef class Pool:
    cdef Readings readings
    cdef dict unknown
    cdef list _ordered, _made
    cdef Reading _last
    cdef Cursor _cursor
    cdef long long _drops, _turn
    cdef Py_ssize_t _first, _keys
    cdef bint _lacks, is_partial

    @cython.locals(is_crowded=bint)
    cdef void read(self, Parameters model, x, bint is_new)
    @cython.locals(reading=Reading)
    cdef bint renew(self, Parameters model) except -1
    @cython.locals(reading=Reading, index=Py_ssize_t)
    cdef bint is_about(self, dict x) except -1
    @cython.locals(feature=Feature, reading=Reading)
    cdef void _read_absences(self, Parameters model)
    cdef void _read(self, Parameters model, dict x)
    cdef void _read_row(self, Parameters model, Row row)
    @cython.locals(is_usual=bint)
    cdef void _read_packed(self, Parameters model, Row row)
    cdef void _hold(self, Parameters model, Reading reading, name, value)
    cdef void _hold_plain(self, Parameters model, Reading reading, name, plain)
    @cython.locals(reading=Reading, feature=Feature, index=Py_ssize_t)
    cdef inline Reading _reading_for(self, Parameters model, name)
    @cython.locals(reading=Reading)
    cdef Reading _pooled(self, Feature feature)
    @cython.locals(reading=Reading, count=Py_ssize_t)
    cdef void _gather(self)

cdef bint _is_same_name(key, name) except -1
cdef bint _is_same_text(str one, str other) except -1
cdef bint _is_plain_text(str text) except -1
cdef bint _is_plain(value) except -1
