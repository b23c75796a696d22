cimport cython

@cython.final
@cython.freelist(2)
cdef class Event:
    cdef readonly dict fields
    cdef readonly str id
    cdef readonly object label, time, written_time

@cython.final
cdef class EventReader:
    cdef readonly object privacy
    cdef object _labels
    cdef str _id, _time, _label
    cdef bint _id_from_key, _implied

    @cython.locals(event=Event)
    cpdef Event read(self, record)
    cdef void _complete_label(self, Event event)
