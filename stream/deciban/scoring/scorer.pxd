cimport cython

from deciban.scoring.cases cimport Cases
from deciban.scoring.events cimport Event, EventReader
from deciban.scoring.features cimport FeatureReader
from deciban.scoring.judge cimport Judge
from deciban.scoring.shard cimport Shard

@cython.final
cdef class Scorer:
    cdef Judge _judge
    cdef EventReader _events
    cdef FeatureReader _features
    cdef Cases _cases
    cdef object _rejecter

    @cython.locals(shard=Shard)
    cpdef process(self, list records, dict shards)
    cpdef dict preview(self, dict fields)
    cpdef wait(self, Shard shard, double seconds, double until)
    cpdef finish(self, Shard shard)
    cdef void _apply(self, Shard shard, record, Event event)
    cdef double _keep_time(self, Shard shard, record, Event event)
    cdef void _score_alone(self, Shard shard, key, Event event)
    cdef void _take_evidence(self, Shard shard, str case_id, Event event, double time)
    cdef void _take_label(self, Shard shard, record, str case_id, Event event, double time)
    cdef dict _features_beside_label(self, Shard shard, record, Event event)
    cdef dict _required_features(self, Event event)
    cdef void _repeat(self, bint label, ending)
    cdef void _hold_label(self, Shard shard, record, str case_id, bint label, double time)
