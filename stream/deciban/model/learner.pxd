cimport cython

from deciban.model.features.feature cimport Feature
from deciban.model.parameters cimport Parameters
from deciban.model.prediction cimport Prediction
from deciban.model.row cimport Row
from deciban.model.update cimport Update

@cython.final
cdef class Learner:
    cdef readonly Parameters model
    cdef Update _update
    cdef Prediction _fresh

    @cython.locals(prediction=Prediction)
    cpdef Prediction score(self, x, Prediction reuse=*)
    cpdef double log_odds(self, x)
    @cython.locals(feature=Feature, known=dict, names=list)
    cpdef list texts_for_numbers(self, dict x)
    @cython.locals(prediction=Prediction)
    cpdef void learn(self, event, bint label, double weight=*, bytes inputs=*)
    cpdef void teach(self, x, double yeses, double events, bytes inputs, bint whole)
    cpdef double learn_and_rescore(self, Prediction prediction, bint label, double weight=*)
