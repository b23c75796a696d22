cimport cython

from deciban.scoring.state cimport layout
from deciban.scoring.state.case cimport Case
from deciban.scoring.state.case_rows cimport CaseRows
from deciban.scoring.state.closed cimport ClosedIds
from deciban.scoring.state.open_cases cimport OpenCases
from deciban.scoring.state.room cimport Room, Sample
from deciban.scoring.state.turns cimport Turns
from deciban.scoring.state.watermark cimport Watermark

@cython.final
cdef class Partition:
    cdef readonly object number
    cdef readonly CaseRows table
    cdef readonly Watermark watermark
    cdef readonly Sample sample
    cdef readonly OpenCases cases
    cdef readonly ClosedIds closed
    cdef readonly Turns turns
    cdef public object stops
    cdef readonly object recent
    cdef readonly Py_ssize_t burst
    cdef public Py_ssize_t endings, scored
    cdef public double latest_event, settled
    cdef public list label_shapes
    cdef public bint touched

    cdef double settled_time(self)
    cdef void count_record(self)
    cdef void count_event(self, double time)
    cpdef bint knows(self, str case_id)
    cdef bint admits(self, str case_id)
    cpdef add(self, str case_id, entry)
    cdef void close(self, str case_id, ending, double time, Case case)
    cpdef bint is_unsettled(self, entry)
    cdef double deadline(self, entry)
    cdef void follow_watermark(self, double before)
