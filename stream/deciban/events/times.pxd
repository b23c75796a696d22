cimport cython

from deciban.events.paths cimport find, find_first
from deciban.events.values cimport as_text, read_time

cdef double _DAY, _MOMENT, _ZONE_STEP
cdef tuple _WEEKDAYS

@cython.final
cdef class TimeReader:
    cdef tuple _names
    cdef list _formats

    cpdef written(self, dict fields)
    cpdef read(self, dict fields)
    cpdef double slack(self, dict fields, double time)
    cpdef latest(self, dict fields)

@cython.final
cdef class TimeField:
    cdef bint is_the_time, _strict
    cdef str _name, _form, _hour, _weekday, _ahead
    cdef tuple _paths

    cdef read(self, dict fields)
    @cython.locals(second=long)
    cdef void add(self, double moment, event_time, dict into)

cpdef read_as(value, str form)
cpdef double slack_of(value, str form, double time)
cdef _counted(double number, str unit)
