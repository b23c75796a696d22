cimport cython

from deciban.model cimport row as rows
from deciban.model.row cimport Row, Slots
from deciban.scoring.state.case cimport Case
from deciban_connectors cimport raw

cdef int CASE, LABEL, PRESUMED, IN_BATCH, STOPPED, JUDGED
cdef int WEIGHT, STANDS_FOR, SETTLES, SINCE
cdef list _LABELS
cdef object _pack, _decode_details

@cython.final
cdef class Packer:
    cdef readonly Slots slots
    cdef bytearray _buffer, _details
    cdef Py_ssize_t _at
    cdef int _flags
    cdef object _unpack

    @cython.locals(place=Py_ssize_t)
    cdef bytearray start(self, Py_ssize_t size)
    cdef bytes pack(self, entry)
    cdef unpack(self, bytes row, Py_ssize_t start)
    cdef void _pack_case(self, Case case)
    @cython.locals(case=Case, turn=Py_ssize_t)
    cdef Case _unpack_case(self, bytes row, Py_ssize_t start)
    @cython.locals(reasons=list, slot=Py_ssize_t)
    cdef bytes _pack_details(self, details)
    cdef void _name(self, list reasons)
    cdef inline void _put(self, double number, int flag) noexcept
    cdef void _put_bytes(self, bytes data, Py_ssize_t length_size)
    cdef inline Py_ssize_t _take(self, bytes row, Py_ssize_t size) except -1
    cdef inline Py_ssize_t _whole(self, bytes row, Py_ssize_t size) except -1
    cdef inline double _number(self, bytes row) except? -1
    cdef bytes _counted(self, bytes row)
