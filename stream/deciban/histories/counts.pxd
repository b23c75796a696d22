cimport cython
from libc cimport math

from deciban.histories cimport outcomes
from deciban.histories.table cimport Table

cdef double NEVER, RECENT, LONG, LARGEST_LOG
cdef double[4] SCALES
cdef Py_ssize_t SPAN_COUNT
cdef Py_ssize_t LAST, FIRST, EVENTS, RECENT_NOES, LONG_NOES, TOLD, OUTCOMES, DISTINCT, OUTCOMES_KEPT
cdef Py_ssize_t STANDING, RECENT_YESES, LONG_YESES, YES_TIMES, YES_TIMES_KEPT, WEIGHT, TOTAL, SQUARES
cdef Py_ssize_t PAIR_OUTCOMES, PAIR_OUTCOMES_KEPT

@cython.final
cdef class Counts:
    cdef readonly dict places, field_keys
    cdef readonly Table entities, yeses, usuals, links, pairs
    cdef public double latest, all_events, all_yeses, all_noes
    cdef readonly tuple tables, details
    cdef readonly object rows
    cdef public object evictions, evicted_details, swept_to

    @cython.locals(time=double, met=list)
    cpdef apply(self, update, double known_at)
    @cython.locals(span=Py_ssize_t, column=Py_ssize_t)
    cdef Py_ssize_t _meet(self, str name, long long key, double time) except -1
    @cython.locals(
        time=double, counted=tuple, key=cython.longlong, row=Py_ssize_t, span=Py_ssize_t, position=Py_ssize_t
    )
    cdef void _count_event(self, update, list met)
    cdef void _count_number(self, long long key, long long number, double value, double time)
    cdef double _link(self, long long key, long long other, double time)
    cdef Py_ssize_t _pair(self, long long key, long long other, double time) except -1
    @cython.locals(column=Py_ssize_t)
    cdef void _move_partner(self, Py_ssize_t row, str field, double before, double after)
    @cython.locals(
        key=cython.longlong, other=cython.longlong, row=Py_ssize_t, at=Py_ssize_t, position=Py_ssize_t, step=double
    )
    cdef void _count_outcome(self, list met, double time, bint label, bint taken_back, double known_at)
    cdef void _count_yes(self, long long key, double time, bint taken_back)
    @cython.locals(table=Table, cached=Py_ssize_t, changed=Py_ssize_t)
    cpdef settle(self)

cdef double fade(double age, double scale) noexcept
cpdef double signed_log(double value) noexcept
cdef void _count_label(Table table, Py_ssize_t row, Py_ssize_t column, double time, bint taken_back) noexcept
