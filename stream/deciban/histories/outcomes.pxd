cimport cython
from libc cimport math

from deciban.histories.table cimport Table

cdef double NEVER, STEPS_A_SECOND, KEPT_BY_RANK, PRIOR_OUTCOMES, MOST_DECIBANS
cdef Py_ssize_t EVENTS, YESES, LATEST

cpdef double stamp(double time, bint label) noexcept
cdef void count(Table table, Py_ssize_t at, Py_ssize_t kept, double time, bint label, bint taken_back) noexcept
@cython.locals(cell=Py_ssize_t, later=Py_ssize_t)
cdef void rank(Table table, Py_ssize_t start, Py_ssize_t length, double time, bint taken_back) noexcept
@cython.locals(run=Py_ssize_t)
cdef Py_ssize_t yes_run(Table table, Py_ssize_t at, Py_ssize_t kept) noexcept
@cython.locals(yeses=double)
cdef long lift(Table table, Py_ssize_t at, bint is_counted, double base_rate) noexcept
@cython.locals(cell=Py_ssize_t, yeses=double, noes=double, weight=double)
cdef long latest_lift(Table table, Py_ssize_t at, Py_ssize_t kept, double base_rate) noexcept
cdef bint _is_yes(double stamp) noexcept
@cython.locals(ratio=double)
cdef long _decibans(double yeses, double noes, double base_rate) noexcept
