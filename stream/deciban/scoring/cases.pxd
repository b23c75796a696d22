cimport cython

from deciban.events.event cimport Event, EventReader
from deciban.model.prediction cimport Prediction
from deciban.model.row cimport Row
from deciban.scoring.kept_scores cimport as_case
from deciban.scoring.policy cimport LabelPolicy
from deciban.scoring.publisher cimport Publisher
from deciban.scoring.results cimport Results
from deciban.scoring.runner cimport ModelRunner
from deciban.scoring.state.case cimport Case
from deciban.scoring.state.partition cimport Partition
from deciban.scoring.teacher cimport Teacher

@cython.final
cdef class Cases:
    cdef Teacher teacher
    cdef bint _stops
    cdef EventReader _reader
    cdef Publisher _publisher
    cdef ModelRunner _runner
    cdef Results _results
    cdef LabelPolicy _policy
    cdef object _rejecter, _histories, _forwarded, _own, _known

    cdef str take(self, Partition partition, record, Event event, counted)
    cpdef clear_default(self, Event event, entry)
    @cython.locals(features=dict, names=list)
    cpdef dict features(self, Event event, bint required)
    cpdef check_label(self, Partition partition, str case_id, entry, ending, Event event, label)
    cpdef bint is_label(self, Partition partition, Event event)
    cdef bint _is_wanted_elsewhere(self, Partition partition, str case_id, label)
    cdef dict _own_features(self, Partition partition, Event event)
    cdef double witnessed(self, Event event, str fate)
    @cython.locals(case=Case, inputs=Row, known=dict, time=double)
    cdef void _score(self, Partition partition, bytes key, Event event, dict features, early, counted)
    @cython.locals(revised=Case, inputs=Row)
    cdef void _revise(self, Partition partition, str case_id, Case case, Event event, dict features, counted)
    cdef str _take_label(self, Partition partition, str case_id, Case case, Event event, label, counted)
    cdef str _take_late_label(self, Partition partition, str case_id, Case case, ending, Event event, label)
    cdef double _own_time(self, Partition partition, Event event, double start, double standing)
    cdef bint _replaces(self, Partition partition, str case_id, Case case, label, double time)
    cdef bint _corrects(self, label, double time, standing, double standing_time)
    cdef void _label(self, Partition partition, str case_id, Case case, label, double time, list headers, counted)
    cdef str _take_new_label(self, Partition partition, record, str case_id, early, Event event, label, counted)
    cdef bint _shows(self, str kind)
    cdef void _note_decision(self, Partition partition, Case case, score)
    cdef void _count(self, Partition partition, score, dict features, value)
