cimport cython
from libc cimport math

from deciban.model cimport bounds
from deciban.model.counts.cells cimport BaseRate, Cell

cdef Py_ssize_t MAX_POCKETS, MAX_WATCHED, PATIENCE
cdef double UNEXPECTED, PROOF, MAX_SURPRISE, FIRST_STEP, LEAST_STEP, INFINITE

@cython.final
@cython.no_gc
cdef class Pocket:
    cdef public double below, low, high, above, surprise
    cdef public long long expires
    cdef public bint label, proven
    cdef public Cell cell

    cdef bint holds(self, double value) noexcept
    cdef void learn(self, BaseRate base, double yes, double no, double error) noexcept
    cdef bint has_failed(self) noexcept

@cython.final
cdef class Pockets:
    cdef public list watched, proven
    cdef public bint last_label
    cdef long long _vacant
    cdef double[32] _starts, _ends

    @cython.locals(pocket=Pocket, index=Py_ssize_t)
    cpdef void reindex(self)
    @cython.locals(pocket=Pocket)
    cdef Pocket at(self, double value)
    @cython.locals(pocket=Pocket, index=Py_ssize_t, span=Py_ssize_t, turned=bint)
    cdef void follow(self, double value, bint label, double error, long long seen) noexcept
    cpdef void drop(self, Pocket pocket)
    @cython.locals(pocket=Pocket, weakest=Pocket)
    cdef void _confirm(self, Pocket candidate, double error)
    cdef void _contradict(self, Pocket pocket, Py_ssize_t index, double value)
    @cython.locals(pocket=Pocket, oldest=Pocket)
    cdef bint _has_room(self, long long seen) except -1
    @cython.locals(candidate=Pocket, index=Py_ssize_t)
    cdef void _watch(self, double value, bint label, long long seen)
