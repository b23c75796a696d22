cimport cython

from deciban.scoring.state.room cimport Room

cdef Py_ssize_t _TIMER_BYTES

@cython.final
cdef class OpenCases:
    cdef public long long serial
    cdef public dict changes
    cdef readonly dict packed
    cdef Room _room
    cdef list _timers
    cdef bytearray _buffer

    @cython.locals(packed=bytes)
    cpdef get(self, str case_id)
    cpdef entry(self, str case_id)
    cpdef case(self, str case_id)
    cpdef tuple timer(self, str case_id)
    cdef bint holds(self, tuple timer)
    cdef tuple add(self, str case_id, entry, double deadline)
    cpdef update(self, str case_id, entry)
    cdef void remove(self, str case_id)
    cdef str pop_due(self, double now)
    cdef void _schedule(self, tuple timer)
    cdef void _store(self, str case_id, bytes timer, entry)
    @cython.locals(room=Room, before=bytes)
    cdef void _put(self, str case_id, bytes packed)

@cython.locals(serial=cython.ulonglong, place=Py_ssize_t)
cdef unsigned long long _stored_serial(bytes packed)
