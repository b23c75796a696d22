cimport cython

cdef long long TURN, DELAY

@cython.locals(mixed=cython.longlong)
cpdef double lot(str case_id, long long purpose)
