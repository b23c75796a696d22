cimport cython

from deciban.events.event cimport Event, EventReader, label_event
from deciban.events.times cimport TimeReader

cdef double NEVER

@cython.final
cdef class Timeline:
    cdef readonly object counts
    cdef readonly double longest_delay
    cdef object _config, _database, _leave_out, _policy, _label_time, _join, _sorter, _decoder
    cdef bint _in_rows, _no_is_silent, _joins, _is_indexed
    cdef EventReader _reader
    cdef TimeReader _own, _known
    cdef list _pending, _held
    cdef double _turn
    cdef Py_ssize_t _placed, _indexed

    cdef void _add(self, record, Event event)
    cdef double _turn_of(self, Event event, bint is_line)
    cdef list _labels_of(self, record, Event event)
    @cython.locals(known_at=double)
    cdef void _place(self, str case_id, Event event, double turn, tuple known)
    cdef void _put(self, double turn, kind, str case_id, row, content, label, weight)
    @cython.locals(at=Py_ssize_t, entry=tuple, following=tuple, event=Event, is_shared=bint, turn=double)
    cdef list _records(self, list entries)
    cdef bint _is_only_a_label(self, Event event)

cdef _label(str case_id, row, double time, label, weight)
