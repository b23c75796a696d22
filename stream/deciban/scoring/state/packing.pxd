cimport cython

from deciban.model cimport row as rows
from deciban.model.row cimport Row, Slots
from deciban_connectors cimport raw

@cython.final
cdef class Packer:
    cdef readonly Slots slots
    cdef bytearray buffer
    cdef object _encode_into, _decode

    @cython.locals(place=Py_ssize_t)
    cdef bytearray start(self, Py_ssize_t size)
    @cython.locals(reasons=list, slot=Py_ssize_t)
    cdef bytes pack(self, Py_ssize_t size, entry)
    cdef unpack(self, bytes body)
    cdef void _name(self, list reasons)
