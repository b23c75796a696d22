cimport cython

from deciban.scoring.book cimport Book
from deciban.scoring.clock cimport Clock
from deciban.scoring.closed cimport ClosedIds

@cython.final
cdef class Shard:
    cdef readonly object number, sample
    cdef readonly Clock clock
    cdef readonly Book book
    cdef readonly ClosedIds closed
    cdef readonly Py_ssize_t room, burst
    cdef public Py_ssize_t expiries
    cdef public list label_shapes
    cdef public bint touched

    cdef void count_record(self)
    cdef bint admits(self, str case_id)
    cdef Py_ssize_t keep(self, str case_id, entry)
    cdef void close(self, str case_id, ending, double time)
    cdef bint is_late(self, str case_id, entry, double time)
    cdef tuple next_expired(self)
    cdef _entry(self, str case_id)
