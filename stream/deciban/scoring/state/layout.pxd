cimport cython

from deciban_connectors cimport raw

cdef Py_ssize_t TIMER, SILENCE, LABEL, BATCH_END, AGE, CLOSED
cdef Py_ssize_t RANK, DEADLINE, SERIAL, SINCE, SERIAL_AGAIN, ENTITY_COUNT, ENTITIES, SERIAL_BYTES
cdef Py_ssize_t CASE, EARLY_LABEL, UNSAMPLED, KEPT, ID_ALONE
cdef unsigned long long _SIGN

@cython.locals(bits=cython.ulonglong)
cdef void put_time(bytearray header, Py_ssize_t start, double time) noexcept
@cython.locals(bits=cython.ulonglong)
cpdef double time_at(bytes data, Py_ssize_t start) noexcept
cpdef long long serial_at(bytes data, Py_ssize_t start) noexcept
