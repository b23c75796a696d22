cimport cython

from deciban.events.features cimport FeatureReader
from deciban.events.gate cimport Gate
from deciban.events.labels cimport LabelReader
from deciban.events.paths cimport find, find_all
from deciban.events.times cimport TimeReader
from deciban.events.values cimport find_id

cdef double _NEVER

@cython.final
cdef class Event:
    cdef readonly bint from_labels, is_posted
    cdef public bint was_event
    cdef readonly dict fields, copied
    cdef public str id
    cdef public object label, weight
    cdef public list headers
    cdef readonly list secrets
    cdef readonly bytes key, digest
    cdef readonly object written, change, error, written_time, due, value
    cdef readonly double time, start

@cython.final
cdef class EventReader:
    cdef readonly object derivations
    cdef Gate _gate
    cdef FeatureReader _features
    cdef LabelReader _labels
    cdef TimeReader _time, _labels_time
    cdef tuple _id, _labels_id
    cdef frozenset _no_verdicts
    cdef str _due_format, _label, _due, _weight, _inner, _change_prefix, _value, _decimal
    cdef tuple _copy
    cdef bint _id_from_key, _implied, _digests

    @cython.locals(event=Event)
    cpdef read_all(self, list records, list values)
    @cython.locals(event=Event)
    cpdef Event read(self, record, value)
    cpdef dict features(self, Event event, bint required)
    @cython.locals(clock=TimeReader, key=bytes)
    cdef void _fill(self, Event event, record, dict fields)
    cdef _find(self, dict fields, str path)
    cdef void _complete_label(self, Event event)

@cython.locals(event=Event)
cpdef label_event(str case_id, label, double time, weight, list headers)
