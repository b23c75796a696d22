cimport cython

from deciban.scoring.state cimport layout
from deciban.scoring.state.levels cimport Levels
from deciban.scoring.state.queue cimport Queue
from deciban.scoring.state.room cimport Room
from deciban.scoring.state.packing cimport Packer
from deciban_connectors.disk.rows cimport Rows

@cython.final
cdef class CaseRows:
    cdef readonly Rows rows
    cdef public Room own, room
    cdef readonly list turns, by_rank
    cdef readonly Queue by_age
    cdef readonly object by_entity
    cdef bint _capped
    cdef Py_ssize_t _places, _names_stored
    cdef list _timers, _closed
    cdef Packer _packer
    cdef str _last_id
    cdef bytes _last_key, _last_row

    cpdef Queue timers(self, Py_ssize_t timer)
    cdef Queue closed(self, Py_ssize_t kind)
    cpdef bytes get(self, str case_id)
    cpdef body(self, bytes row)
    cdef bytes existing(self, str case_id)
    cdef bytearray header(self)
    cdef void put(self, str case_id, entry)
    cpdef delete(self, str case_id)
    cdef void _replace(self, str case_id, bytes row)
    cdef void _count(self, bytes row, Py_ssize_t times)
    @cython.locals(levels=Levels, by_rank=Queue, timer=Py_ssize_t)
    cdef void _queue(self, bytes key, bytes row, bytes before)

cdef bytes _checked(bytes row)
