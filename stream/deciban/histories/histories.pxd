cimport cython

from deciban.events.values cimport as_text
from deciban.histories.counts cimport Counts
from deciban.histories.derive cimport Entity, Field
from deciban.model.row cimport Row, Slots

cdef Py_ssize_t MOST_FOLLOWED, MOST_FIELDS, MOST_VALUES, LONGEST_VALUE
cdef double LEEWAY

@cython.final
cdef class Histories:
    cdef Counts _counts
    cdef Slots _slots
    cdef list _entities
    cdef dict _fields
    cdef set _derived
    cdef tuple _preferred
    cdef object _derivations, _max_entities, _parse
    cdef bint _owns_rows
    cdef Py_ssize_t _values

    @cython.locals(entity=Entity, given=dict, keys=dict, numbers=dict, categories=dict, row=Row, timed=bint)
    cpdef read(self, dict features, time, dict earlier=*, visit=*)
    cdef _read_more(self, dict given, dict keys, dict numbers, dict categories, dict earlier, visit)
    @cython.locals(entity=Entity, known=dict, latest=double, row=Py_ssize_t)
    cdef dict _known(self, dict inputs, visit)
    cdef void _confine(self, bint is_starting)
    @cython.locals(is_number=bint)
    cdef void _follow(self, name, value, dict given, dict numbers, dict categories)
    cdef bint _is_derived(self, str name, dict given)
    @cython.locals(field=Field)
    cdef Field _field(self, str name)
    cdef _key(self, Field field, value)
    @cython.locals(entity=Entity, other=Field, into=Slots, key=cython.longlong, fresh=bint, is_late=bint)
    cdef bint _derive(self, double time, bint timed, dict keys, dict numbers, dict categories, tuple unchanged)
    @cython.locals(entity=Entity)
    cdef void _drop_labels(self, dict inputs, dict keys)
    @cython.locals(entity=Entity, shown=dict)
    cpdef dict shown(self, dict features)
    @cython.locals(entity=Entity, row=Py_ssize_t)
    cpdef dict refreshed(self, dict inputs, visit)
    cpdef apply(self, update, known_at=*)

cdef bint _is_named(value)
