cimport cython

@cython.final
cdef class Results:
    cdef readonly list published, rejected, probabilities, answers
    cdef readonly bytearray lessons
    cdef readonly object causes
    cdef bytearray _buffer
    cdef readonly Py_ssize_t events, scores, revisions, labels, joined_labels, early_labels, repeated_labels
    cdef readonly Py_ssize_t resent_events, expired, unsampled_events, unsampled_labels, evicted_cases
    cdef readonly Py_ssize_t ended_waits

    cdef void publish(self, shard, key, score)
