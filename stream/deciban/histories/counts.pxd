cimport cython
from libc cimport math

from deciban.histories cimport outcomes
from deciban.histories.table cimport Table
from deciban_connectors.disk.rows cimport Rows

cdef double NEVER, RECENT, LONG, LARGEST_LOG
cdef double[4] SCALES
cdef Py_ssize_t SPAN_COUNT, MOST_CHANGED
cdef Py_ssize_t LAST, FIRST, EVENTS, RECENT_NOES, LONG_NOES, TOLD, OUTCOMES, DISTINCT, OUTCOMES_KEPT
cdef Py_ssize_t STANDING, RECENT_YESES, LONG_YESES, YES_TIMES, YES_TIMES_KEPT, WEIGHT, TOTAL, SQUARES
cdef Py_ssize_t PAIR_OUTCOMES, PAIR_OUTCOMES_KEPT

@cython.final
cdef class Counts:
    cdef readonly dict places, field_keys
    cdef readonly Table entities, yeses, usuals, links, pairs
    cdef public double latest, all_events, all_yeses, all_noes
    cdef readonly tuple tables, details
    cdef readonly Rows rows
    cdef public object evictions, evicted_details, swept_to
    cdef tuple _names
    cdef long long _cache_bytes
    cdef long long[::1] _places, _keys, _rows

    @cython.locals(time=double, keys=dict, met=Py_ssize_t)
    cdef void apply(self, update, double known_at)
    @cython.locals(span=Py_ssize_t, column=Py_ssize_t)
    cdef Py_ssize_t _meet(self, long long field, long long key, double time) except -1
    @cython.locals(counted=tuple, numbers=dict, categories=tuple, is_new=bint, place=Py_ssize_t, row=Py_ssize_t)
    @cython.locals(span=Py_ssize_t, position=Py_ssize_t, other=Py_ssize_t)
    cdef void _count_event(self, update, Py_ssize_t met, double time)
    cdef void _count_number(self, long long key, long long number, double value, double time)
    cdef double _link(self, long long key, long long other, double time)
    cdef Py_ssize_t _pair(self, long long key, long long other, double time) except -1
    @cython.locals(column=Py_ssize_t)
    cdef void _move_partner(self, Py_ssize_t row, Py_ssize_t place, double before, double after) noexcept
    @cython.locals(
        key=cython.longlong, other=Py_ssize_t, row=Py_ssize_t, at=Py_ssize_t, position=Py_ssize_t, step=double
    )
    cdef void _count_outcome(self, Py_ssize_t met, double time, bint label, bint taken_back, double known_at)
    cdef void _count_yes(self, long long key, double time, bint taken_back)
    @cython.locals(table=Table, changed=Py_ssize_t)
    cpdef settle(self)
    @cython.locals(table=Table)
    cdef void shed(self)
    @cython.locals(table=Table, cached=Py_ssize_t)
    cdef Py_ssize_t _cached_bytes(self) except -1

cdef double fade(double age, double scale) noexcept
cpdef double signed_log(double value) noexcept
cdef void _count_label(Table table, Py_ssize_t row, Py_ssize_t column, double time, bint taken_back) noexcept
