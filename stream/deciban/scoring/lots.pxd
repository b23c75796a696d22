cimport cython

cdef long long TURN, DELAY, _WORD

cdef long long checksum(str case_id) except -1
@cython.locals(mixed=cython.longlong)
cpdef double lot(str case_id, long long purpose)
