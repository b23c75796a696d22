cimport cython

from deciban.scoring cimport lots
from deciban.scoring.state cimport layout
from deciban.scoring.state.case cimport Case
from deciban.scoring.state.case_rows cimport CaseRows
from deciban.scoring.state.deliveries cimport Deliveries
from deciban.scoring.state.open_cases cimport OpenCases
from deciban.scoring.state.levels cimport Levels
from deciban.scoring.state.watermark cimport Watermark

cdef Py_ssize_t LEVELS, SILENCE, LABEL, BATCH_END, FEW_OPEN
cdef double IN_A_ROW

@cython.final
cdef class Turns:
    cdef readonly Deliveries deliveries
    cdef public long long counted_from
    cdef public double unlabelled
    cdef public bint timed
    cdef Py_ssize_t kind, _due_place, _due_level
    cdef CaseRows _table
    cdef OpenCases _cases
    cdef Watermark _watermark
    cdef object _labels
    cdef list _delays, _queues
    cdef bint _yeses_lead

    cdef double clock(self, double time)
    cdef bint expects_noes(self)
    cdef void open(self, str case_id, Case case, double now, bint presumed)
    cdef void measure(self, str case_id, Case case, previous, double time, bint reported)
    cdef bint must_wait(self, str case_id, Case case, double time)
    @cython.locals(queues=Levels, case=Case)
    cdef tuple pop(self)
    cdef str _oldest_id(self)
    @cython.locals(queues=Levels, each=Py_ssize_t, oldest=bytes)
    cdef bint _find_due(self, double now)
