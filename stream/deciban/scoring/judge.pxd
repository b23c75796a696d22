cimport cython

from deciban.scoring.events cimport Event
from deciban.scoring.results cimport Results

@cython.final
cdef class Judge:
    cdef public object learner
    cdef public Results results
    cdef object _reasons
    cdef bint _journaled

    cdef score(self, Event event, dict features)
    cdef void learn_scored(self, score, dict features, label)
    cdef as_case(self, score, dict features, double start)
    cdef last_score(self, str kind, str case_id, case, label)
    cdef void learn_case(self, case, label)
    cdef probability_today(self, case)
    cdef void _note_lesson(self, dict features, label, memo, said)
