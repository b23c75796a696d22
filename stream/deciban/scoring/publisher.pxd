cimport cython

from deciban.model cimport bounds
from deciban.model.prediction cimport Prediction
from deciban.scoring.results cimport Results
from deciban.scoring.state.case cimport Case
from deciban_connectors cimport raw

@cython.final
cdef class Publisher:
    cdef Py_ssize_t _reasons
    cdef bint _worded, decides, answers
    cdef readonly object decisions, model_id
    cdef frozenset _kinds
    cdef str _name
    cdef object _derivations, _inputs, _say_one
    cdef dict _said
    cdef bytearray _buffer

    @cython.locals(reasons=list, place=Py_ssize_t)
    cpdef new_score(self, str case_id, time, Prediction prediction, dict copied, value, recent)
    cpdef last_score(self, str kind, str case_id, Case case, model_version)
    cpdef publish(self, Results results, partition, bytes key, score, list headers)
    cdef _as_published(self, str case_id, double log_odds, version, kept, inputs)
    cdef bytes _as_json(self, score)
    cdef void _complete(self, score, dict copied)
    cdef bint wants(self, Results results, str kind)
    cdef _in_words(self, reason)
    cpdef _say(self, feature, value)
