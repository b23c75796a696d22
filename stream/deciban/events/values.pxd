cimport cython

from deciban.events.paths cimport find

cdef double _MAX_SECONDS, _CALENDAR_START, _CALENDAR_END, _NEAR_AN_END

cpdef str as_text(value)
cpdef str read_id(value)
cpdef str find_id(dict fields, tuple names)
@cython.locals(seconds=double)
cpdef read_time(value)
cdef double _seconds(value)
@cython.locals(to_calendars=double)
cdef bint _is_an_end(double seconds)
cdef double _in_seconds(double unix_time)
