cimport cython
from libc cimport math

from deciban.model.base_rate cimport BaseRate
from deciban.model.feature cimport Feature
from deciban.model.pair cimport Pair
from deciban.model.shares cimport Shares

cdef Py_ssize_t SEATS, FIRST_TRIAL
cdef double MOST_TRIALS, FEWEST_TRIALS, YOUNG, PROOF, PATIENCE, FIRST_SHARE, OVERLAP

@cython.final
cdef class Pairing:
    cdef Shares shares
    cdef double first_share, overlap
    cdef public list pairs, trials
    cdef public long long random

    @cython.locals(pair=Pair, size=Py_ssize_t)
    cdef Py_ssize_t size(self) noexcept
    cdef void pin(self, Feature first, Feature second, long long labels)
    cpdef void drop(self, Pair pair)
    @cython.locals(pair=Pair)
    cdef void judge(self, BaseRate base, long long event, double error, double variance, double repeats) noexcept
    @cython.locals(pair=Pair)
    cdef void learn(self, BaseRate base, bint label, double weight, double error, double repeats)
    @cython.locals(pair=Pair, first=Feature, second=Feature)
    cdef void search(self, list present, long long labels)
    @cython.locals(pair=Pair, weakest=Pair)
    cdef void _promote(self, Pair candidate, double benefit)
    cdef void _seat(self, Pair pair)
    @cython.locals(best=Feature, feature=Feature)
    cdef Feature _draw(self, list present)
    cdef Py_ssize_t _below(self, Py_ssize_t limit) noexcept
    @cython.locals(pair=Pair, pairs=list)
    cdef bint _holds(self, Feature first, Feature second)
