cimport cython

@cython.final
cdef class Book:
    cdef public long long serial
    cdef public dict changes
    cdef object _queue
    cdef dict _ahead
    cdef list _ahead_turns
    cdef double _first_deadline
    cdef bint _in_order

    cpdef Py_ssize_t size(self)
    cdef bint has(self, str case_id)
    cdef get(self, str case_id)
    cdef double deadline(self, str case_id)
    cdef void add(self, str case_id, entry, double deadline, double horizon)
    cdef void update(self, str case_id, entry)
    cdef void remove(self, str case_id)
    cdef void reach(self, double horizon)
    cdef str first_due(self, double now)
    cdef bytes _packed(self, str case_id)
    cdef _holder(self, str case_id)
    cdef void _note(self, str case_id, bytes packed)
