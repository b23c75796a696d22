cimport cython

from deciban.events.event cimport Event
from deciban.model cimport bounds
from deciban.model.learner cimport Learner
from deciban.model.prediction cimport Prediction
from deciban.model.row cimport Row
from deciban.scoring.results cimport Results
from deciban.scoring.state.case cimport Case

@cython.final
cdef class ModelRunner:
    cdef readonly Learner learner
    cdef Results _results
    cdef Prediction _spare
    cdef bint _stored

    cpdef Prediction predict(self, features)
    cdef learn_now(self, Prediction prediction, Event event, Row row, bint revises)
    cdef double probability(self, dict features)
    cdef double revised(self, Case case)
    cdef void teach(self, str case_id, Case case, double yeses, double events, bint whole)
    cdef void hold(self, str case_id, Case case)
    cdef void _give(self, str case_id, Case case, double yeses, double events, bint whole)
    cdef void judge(self, str case_id, double log_odds, version, bint label, weight)
    cdef void misjudged(self, str case_id, Case case, bint label)
    cdef void _note(self, str case_id, double time, Row row, double yeses, double events, bytes inputs, bint whole)
