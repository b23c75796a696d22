cimport cython

from deciban.model.row cimport Slots

@cython.final
cdef class Results:
    cdef readonly list fates, outputs, rejected, watched, probabilities, answers, jumps
    cdef readonly list judged, taught, withdrawn, missed, misplaced, riskiest
    cdef public double decidable
    cdef double _least_risk
    cdef readonly bint publishes, traces
    cdef public tuple scored
    cdef public object answer
    cdef readonly list lessons
    cdef readonly Slots slots
    cdef readonly object records, causes, decisions, decided, wild_time
    cdef public Py_ssize_t rescores, forwarded_labels, ended_waits, evicted_entities, evicted_details
    cdef public Py_ssize_t events, retries, forwarded_events
    cdef readonly Py_ssize_t scores, revisions, resent_events, labels, joined_labels, early_labels
    cdef readonly Py_ssize_t repeated_labels, void_labels, corrections, expired, passed_over, wild_times
    cdef readonly Py_ssize_t time_jumps, unsampled_events, unsampled_labels, unsampled_yeses, evicted_cases
    cdef readonly Py_ssize_t yeses, noes, stopped, lesson_count

    cdef void note_score(self, score, double weight)
    cdef void note_decided(self, decision, label, times, double weight)
    cdef void note_ending(self, str what, str case_id, reject=*)
    cdef void note_learned(self, str case_id)
    cdef void leave_out(self, label)
