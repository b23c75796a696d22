cimport cython

from deciban.events.paths cimport find

cdef double _MAX_SECONDS, _CALENDAR_START, _CALENDAR_END, _NEAR_AN_END, _END_OF_64_BITS
cdef Py_ssize_t MAX_ID_LENGTH, MAX_TIME_LENGTH
cdef object _EPOCH, _UTC_EPOCH, _from_iso

cpdef str as_text(value)
cdef bint _ends_in_zero(str text)
cpdef str read_id(value)
cpdef str find_id(dict fields, tuple names)
@cython.locals(seconds=double)
cpdef read_time(value)
cdef double _seconds(value)
cdef double _of_text(str text)
@cython.locals(to_calendars=double)
cdef bint _is_an_end(double seconds)
cdef double _in_seconds(double unix_time)
