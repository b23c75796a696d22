cimport cython

from deciban.model.row cimport Row

@cython.final
cdef class Case:
    cdef public double start, log_odds, labelled_at, weight, yeses, events, stands_for
    cdef public long long model_version
    cdef public bint presumed, in_batch, stopped, judged
    cdef public Row row
    cdef public bytes inputs
    cdef public object label, settles, since, turn, unpacked
    cdef bytes packed
    cdef object unpack
