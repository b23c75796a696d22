cimport cython

from deciban.scoring.events cimport Event
from deciban.scoring.judge cimport Judge
from deciban.scoring.shard cimport Shard

@cython.final
cdef class Cases:
    cdef Judge _judge
    cdef bint _silence_is_no
    cdef object expired_ending

    cdef void open(self, Shard shard, str case_id, Event event, dict features, double time, early)
    cdef void take_labelled(self, Shard shard, str case_id, Event event, dict features, double time)
    cdef void revise(self, Shard shard, str case_id, case, Event event, dict features)
    cdef void label(self, Shard shard, str case_id, case, bint label, double time)
    cdef void expire_due(self, Shard shard)
    cdef void expire(self, Shard shard, str case_id, entry, double time)
