cimport cython
from libc cimport math

from deciban.histories cimport counts as c
from deciban.histories cimport outcomes
from deciban.histories.counts cimport Counts
from deciban.histories.table cimport Table
from deciban.model.row cimport Slots

cdef long[9] AGES
cdef Py_ssize_t AGE_COUNT
cdef double KNOWN_AFTER, DAY, LARGEST_RATIO, LARGEST_COUNT, MOST_DEVIATIONS, NEGLIGIBLE

@cython.final
cdef class Field:
    cdef str name
    cdef long long key
    cdef Py_ssize_t place
    cdef dict keys
    cdef list vs_usual, off_usual, link, distinct

@cython.final
cdef class Entity:
    cdef readonly str name
    cdef readonly bint has_history_only
    cdef Counts _counts
    cdef long long _field_key
    cdef Py_ssize_t place
    cdef list _count_names, _partners
    cdef str _count_all, _since_last, _since_first, _yes_run, _days_from_yes, _recent_share, _long_share
    cdef str _lift, _latest_lift

    cdef Py_ssize_t find(self, long long key) except -2
    cdef bint has_later_events(self, Py_ssize_t row, double time) noexcept
    cdef bint has_later_labels(self, Py_ssize_t row, double time) noexcept
    cdef void drop_labels(self, dict inputs)
    @cython.locals(span=Py_ssize_t)
    cdef void add_activity(self, Py_ssize_t row, double time, bint timed, Slots into)
    @cython.locals(row=Py_ssize_t, mean=double, ratio=double, variance=double, deviations=double)
    cdef void add_number(self, long long key, Field number, double value, Slots into)
    cdef void add_link(self, long long key, Field other, long long other_key, double time, bint timed, Slots into)
    @cython.locals(column=Py_ssize_t)
    cdef void add_distinct(self, Py_ssize_t row, Field other, double time, Slots into)
    @cython.locals(key=cython.longlong, other=cython.longlong, at=Py_ssize_t, is_counted=bint, table=Table)
    cdef void add_labels(self, dict keys, tuple counted, Py_ssize_t row, double time, bint timed, Slots into)
    @cython.locals(cell=Py_ssize_t, gap=double)
    cdef void _add_yeses(self, long long key, Py_ssize_t row, double time, bint timed, Slots into)

cdef double _rate(double yeses, double total) noexcept
cdef void _add_lift(Slots into, str name, long decibans)
cdef double _share(double yeses, double noes) noexcept
cdef double _two_digits(double value) noexcept
@cython.locals(unit=cython.longlong, digit=cython.longlong)
cdef long long _count(double faded) noexcept
@cython.locals(step=Py_ssize_t)
cdef long _age(double seconds) noexcept
