cimport cython

from deciban.events.event cimport Event
from deciban.scoring.cases cimport Cases
from deciban.scoring.results cimport Results
from deciban.scoring.runner cimport ModelRunner
from deciban.scoring.state.partition cimport Partition
from deciban.scoring.state.room cimport Room
from deciban.scoring.state.watermark cimport Watermark

@cython.final
cdef class BatchScorer:
    cdef readonly Results results
    cdef readonly ModelRunner runner
    cdef readonly Cases cases
    cdef bint _stops, _rescores, _takes_posts
    cdef dict _partitions
    cdef object _rules, _resume, _give_way, _histories, _forwarder, _state

    @cython.locals(partition=Partition, event=Event)
    cpdef process(self, list records, is_overdue=*)
    cpdef post(self, Partition partition, record, bint moves_time)
    cdef bint _is_retry(self, Partition partition, Event event)
    cpdef preview(self, Event event)
    cdef bint _must_go_home(self, Partition partition, Event event)
    cpdef wait(self, Partition partition, double seconds, double until)
    @cython.locals(partition=Partition)
    cpdef finish(self)
    cdef void _end_batch_of_labels(self, Partition partition)
    cdef void _rescore(self)
    @cython.locals(results=Results)
    cdef void _step(self, Partition partition, record, Event event, bint moves_time)
    cdef str _take(self, Partition partition, record, Event event, bint moves_time)
    cdef str _join(self, Partition partition, record, Event event, counted)
    cpdef _claim(self, Partition partition, record, Event event)
    @cython.locals(room=Room, partition=Partition)
    cdef void _evict(self, Partition current)

cdef bint _is_misplaced(Event event, Watermark watermark)
