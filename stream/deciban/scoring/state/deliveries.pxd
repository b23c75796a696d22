cimport cython

cdef double LONGEST_RUN, PAUSE, MEMORY

@cython.final
cdef class Deliveries:
    cdef public bint pouring, last_label, has_news
    cdef public double heard_until, credit, crowd, run, last_time, noes, yeses, streak

    cdef void note_label(self, bint label, double time, bint is_lesson)
    cdef void note_silence(self, double time)
    cdef void note_taught(self, bint label)
    cdef Py_ssize_t ahead(self)
    cdef void note_event(self, double time, double now)
    cdef double believed_until(self, double now)
    cdef double _others(self, bint label)
    cdef void _count(self, bint label)
