cimport cython

from deciban.scoring.state cimport layout
from deciban.scoring.state.case cimport Case
from deciban.scoring.state.case_rows cimport CaseRows
from deciban.scoring.state.queue cimport Queue
from deciban.scoring.state.room cimport Room
from deciban.scoring.state.watermark cimport Watermark
from deciban_connectors cimport raw

@cython.final
cdef class ClosedIds:
    cdef public long long serial
    cdef CaseRows _table
    cdef double _keep

    cpdef ending(self, str case_id)
    cpdef add(self, str case_id, ending, double start, Case case)
    cpdef amend(self, str case_id, ending, Case case)
    @cython.locals(table=CaseRows, room=Room)
    cdef void make_room(self)
    @cython.locals(first=bytes, start=double)
    cdef void expire(self, Watermark watermark, double settled, Py_ssize_t most)
    @cython.locals(queue=Queue)
    cdef bint _let_go(self, Py_ssize_t kind, bint keeps_id)
    @cython.locals(header=bytearray)
    cdef void _put(self, str case_id, Py_ssize_t ending, long long serial, double start, Case case)
