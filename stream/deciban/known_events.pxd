cimport cython

from deciban.histories.histories cimport Histories
from deciban.model.row cimport Row, Slots

cdef double MOST_LEARNED
cdef object _pack, _unpack

@cython.final
cdef class Known:
    cdef bytes given, derived
    cdef Slots slots
    cdef object visit, label

    cdef dict features(self)

@cython.final
cdef class Passed:
    cdef dict fields
    cdef object source, position, time
    cdef str open_key, learned_key

@cython.final
cdef class KnownEvents:
    cdef Histories _histories
    cdef object _reader, _open, _learned, _last_source
    cdef dict _last_rows
    cdef str _time, _id
    cdef bint _is_capped
    cdef double _max_open

    @cython.locals(event=Passed)
    cpdef list transform_many(self, list events)
    @cython.locals(known=Known)
    cpdef dict dump(self)
    @cython.locals(known=Known)
    cpdef load(self, dict state)
    cdef Passed _passed(self, x, source, position)
    cdef Known _known(self, Passed event)
    @cython.locals(row=Row)
    cdef dict _transform(self, Passed event)
    @cython.locals(known=Known)
    cdef void _learn(self, Passed event, label)
    cdef void _turn_to(self, source)
    cdef _seen(self, Passed event)
    cdef tuple _read(self, Passed event)
    @cython.locals(row=Row)
    cdef Known _count(self, seen)
    cdef void _label(self, Known known, label)

cdef void _trim(events, double most)
cdef _present(dict fields, str path)
cdef dict _plain(x)
cdef bint _is_plain(dict fields)
cdef bint _is_scalar(value) noexcept
