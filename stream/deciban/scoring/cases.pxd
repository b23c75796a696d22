cimport cython

from deciban.events.event cimport Event, EventReader
from deciban.model.prediction cimport Prediction
from deciban.scoring.policy cimport LabelPolicy
from deciban.scoring.publisher cimport Publisher
from deciban.scoring.results cimport Results
from deciban.scoring.runner cimport ModelRunner
from deciban.scoring.state.partition cimport Partition

@cython.final
cdef class Cases:
    cdef EventReader _reader
    cdef Publisher _publisher
    cdef ModelRunner _runner
    cdef Results _results
    cdef LabelPolicy _policy
    cdef object _rejecter, _histories

    cdef str take(self, Partition partition, record, Event event, counted)
    cdef double witnessed(self, Event event, str fate)
    cdef void end_due(self, Partition partition)
    cdef void end_all(self, Partition partition)
    @cython.locals(inputs=dict, time=double)
    cdef void _score(self, Partition partition, bytes key, Event event, dict features, early, counted)
    cdef void _revise(self, Partition partition, str case_id, case, Event event, dict features, counted)
    cdef str _take_label(self, Partition partition, str case_id, case, Event event, label)
    cdef void _label(self, Partition partition, str case_id, case, label, list headers)
    cdef str _take_new_label(self, Partition partition, record, str case_id, early, Event event, label, counted)
    cdef void _end(self, Partition partition, str case_id, entry)
    cdef void _note_label(self, Partition partition, visit, previous, label)
    cdef void _count(self, Partition partition, score, dict features)
    cdef void _leave_out(self, label)

cdef _as_case(score, Prediction prediction, dict features, double start, label, visit, list headers)
