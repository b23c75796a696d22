cimport cython

from deciban.scoring.state cimport layout, room
from deciban.scoring.state.case cimport Case
from deciban.scoring.state.case_rows cimport CaseRows
from deciban.scoring.state.queue cimport Queue
from deciban_connectors cimport raw

cdef Py_ssize_t LEVELS

@cython.final
cdef class OpenCases:
    cdef public long long serial
    cdef public object filing
    cdef CaseRows _table
    cdef double _settling

    cpdef get(self, str case_id)
    cpdef entry(self, str case_id)
    cpdef Case case(self, str case_id)
    cpdef unsampled(self, str case_id)
    cpdef tuple timer(self, str case_id)
    cpdef double deadline(self, str case_id)
    cdef bint is_held(self, str case_id)
    cpdef add(self, str case_id, entry, double deadline)
    cpdef update(self, str case_id, entry)
    cpdef reschedule(self, str case_id, entry, double deadline)
    cpdef remove(self, str case_id)
    @cython.locals(queue=Queue, first=bytes)
    cdef str pop_due(self, Py_ssize_t timer, double now)
    cdef double since(self, Case case)
    @cython.locals(header=bytearray, since=double)
    cpdef file(self, str case_id, entry, double deadline, long long serial)
    @cython.locals(is_due=bint, reports_noes=bint, turn=cython.longlong)
    cdef double _tag(self, bytearray header, Case case)
    cdef bytes _row(self, str case_id)
    cdef _body(self, bytes row)

cdef Py_ssize_t _timer_of(entry)
