cimport cython

from deciban.scoring cimport lots
from deciban.scoring.state.deliveries cimport Deliveries
from deciban.scoring.state.open_cases cimport OpenCases
from deciban.scoring.state.queues cimport Queues
from deciban.scoring.state.watermark cimport Watermark

cdef Py_ssize_t LEVELS, SILENCE, LABEL, BATCH_END, FEW_OPEN
cdef double IN_A_ROW

@cython.final
cdef class Turns:
    cdef readonly Deliveries deliveries
    cdef readonly set held
    cdef public long long counted_from
    cdef public double unlabelled
    cdef public bint timed
    cdef Py_ssize_t kind
    cdef OpenCases _cases
    cdef Watermark _watermark
    cdef object _labels
    cdef double _popped_at
    cdef list _delays, _queues, _oldest
    cdef bint _yeses_lead, _reports_noes

    cdef double clock(self, double time)
    cdef bint expects_noes(self)
    cdef void open(self, str case_id, case, double now, bint presumed)
    cdef void measure(self, str case_id, case, previous, double time, bint reported)
    cdef bint must_wait(self, str case_id, case, double time)
    @cython.locals(queues=Queues)
    cpdef index(self, str case_id, case, Py_ssize_t kind)
    cdef void add(self, str case_id, case)
    cdef tuple _oldest_case(self)
    cdef bint _is_oldest(self, str case_id)
    cdef tuple pop(self)
    cdef double since(self, case)
    @cython.locals(queues=Queues, each=Py_ssize_t, place=Py_ssize_t, level=Py_ssize_t, oldest=tuple)
    cdef tuple _pop_queued(self, double now)
    cdef _as_queued(self, tuple waiting, Py_ssize_t place, Py_ssize_t level)
    @cython.locals(queues=Queues)
    cpdef clear(self, bint keep_delays)
    @cython.locals(queues=Queues)
    cdef _follow_delays(self)
    cdef _level(self, case, Py_ssize_t kind)
