cimport cython

from deciban.model cimport bounds
from deciban.model.prediction cimport Prediction
from deciban.scoring.results cimport Results

@cython.final
cdef class Publisher:
    cdef Py_ssize_t _reasons
    cdef bint _worded, _decides
    cdef readonly object decisions, model_id
    cdef frozenset _kinds
    cdef str _name
    cdef object _derivations
    cdef bytearray _buffer

    cpdef new_score(self, str case_id, time, Prediction prediction, dict copied, value, recent)
    cpdef last_score(self, str kind, str case_id, case, model_version)
    cpdef publish(self, Results results, partition, bytes key, score, list headers)
    cdef _as_published(self, str case_id, kept, dict features)
    cdef bytes _as_json(self, score)
    cdef void _complete(self, score, dict inputs, dict copied)
