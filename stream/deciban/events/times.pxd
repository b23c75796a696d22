cimport cython

from deciban.events.paths cimport find
from deciban.events.values cimport as_text, read_time

@cython.final
cdef class TimeReader:
    cdef tuple _names
    cdef list _formats

    cpdef written(self, dict fields)
    cpdef read(self, dict fields)
    cpdef double slack(self, dict fields, double time)

cpdef read_as(value, str form)
cpdef double slack_of(value, str form, double time)
cdef _counted(double number, str unit)
