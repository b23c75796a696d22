cimport cython

from deciban.scoring.state.case cimport Case
from deciban.scoring.state.partition cimport Partition

@cython.final
cdef class LabelPolicy:
    cdef readonly bint silence_is_no, corrections
    cdef double _window, _grace, _keep

    cpdef settles(self, due, double now)
    cdef bint presumes_no(self, Partition partition, Case case)
    cdef bint is_default(self, change, entry)
    cdef bint replaces(self, label, double time, standing, double standing_time)
    cdef double time_of(self, double time, double standing_time)
    cdef bint opens_own_label(self, Partition partition, double time)
    cdef bint runs_on(self, Partition partition, entry)
    cdef bint is_late(self, Partition partition, str case_id, Case case, label, double time)
    cdef bint is_in_time(self, Case case, double time)
