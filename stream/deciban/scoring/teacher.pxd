cimport cython

from deciban.scoring.policy cimport LabelPolicy
from deciban.scoring.publisher cimport Publisher
from deciban.scoring.results cimport Results
from deciban.scoring.runner cimport ModelRunner
from deciban.scoring.state cimport layout, turns
from deciban.scoring.state.case cimport Case
from deciban.scoring.state.open_cases cimport OpenCases
from deciban.scoring.state.partition cimport Partition

@cython.final
cdef class Teacher:
    cdef Publisher _publisher
    cdef ModelRunner _runner
    cdef Results _results
    cdef LabelPolicy _policy
    cdef object _histories, _forwarded
    cdef double heard_until

    cdef void note_event(self, Partition partition, double time)
    cdef void revise(self, Partition partition, str case_id, Case case, Case revised)
    cdef void take_label(self, Partition partition, str case_id, Case case, previous, double time, counted)
    cdef bint _await_turn(self, Partition partition, str case_id, Case case, previous, double time)
    cdef void correct(self, Partition partition, str case_id, Case case, previous, double time)
    @cython.locals(case=Case)
    cdef void take_turns(self, Partition partition)
    @cython.locals(settled=double, expiring=double)
    cdef void end_due(self, Partition partition)
    @cython.locals(cases=OpenCases)
    cdef void _end_until(self, Partition partition, Py_ssize_t timer, double time)
    @cython.locals(cases=OpenCases)
    cdef void end_all(self, Partition partition)
    @cython.locals(weight=double)
    cdef void teach_early(self, Partition partition, str case_id, Case case)
    cdef void end(self, Partition partition, str case_id, entry)
    cdef void _close(self, Partition partition, str case_id, Case case)
    cdef void tell_histories(self, Partition partition, visit, previous, label)
    cdef void _measure(self, Partition partition, str case_id, Case case, previous, double time)
    cdef void _foretell(self, Partition partition, Case case)
    @cython.locals(weight=double)
    cdef void _settle(self, Partition partition, str case_id, Case case, bint whole)
    cdef void _count_decision(self, Case case, bint label, Py_ssize_t times, double weight)
    cdef _expire(self, Partition partition, str case_id, Case case)
    cdef void _end_wait(self, Partition partition, str case_id, label)

cdef double _weight(Partition partition, Case case)
