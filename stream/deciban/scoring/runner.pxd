cimport cython

from deciban.events.event cimport Event
from deciban.model cimport bounds
from deciban.model.learner cimport Learner
from deciban.model.prediction cimport Prediction
from deciban.scoring.results cimport Results

@cython.final
cdef class ModelRunner:
    cdef readonly Learner learner
    cdef Results _results
    cdef Prediction _spare
    cdef bint _stored

    cpdef Prediction predict(self, dict features)
    cdef double learn_now(self, Prediction prediction, Event event, dict features)
    cdef void learn_case(self, str case_id, case, bint label)
    cdef void _note(self, str case_id, double log_odds, model_version, bint label, weight)
