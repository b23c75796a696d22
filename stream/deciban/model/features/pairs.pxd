cimport cython
from libc cimport math

from deciban.model cimport bounds
from deciban.model.counts.cells cimport BaseRate, Cell
from deciban.model.features cimport feature as features
from deciban.model.features.feature cimport Feature, Reading, Readings
from deciban.model.regression.kalman cimport Filter, Term
from deciban.model.regression.surface cimport Spot, Surface

cdef Py_ssize_t MAX_PAIRS, FIRST_TRIAL, FEATURES_PER_DRAW
cdef double MOST_TRIALS, FEWEST_TRIALS, YOUNG, PROOF, PATIENCE, TRIAL_PRECISION, BENEFIT_RATE, HEAD_START
cdef double CLOSE, GAP_RATE, GAP_OUTLIER, RARE_PROOF, RARE_PACE, COHORT

@cython.final
cdef class Pair:
    cdef public Feature first, second
    cdef public list grid
    cdef public Term term
    cdef public long long size, born
    cdef public double benefit, score, information, gap
    cdef public Surface surface

    cdef bint has_parted(self) noexcept

@cython.final
@cython.no_gc
cdef class PairReading:
    cdef Pair pair
    cdef Reading first, second
    cdef bint placed
    cdef Py_ssize_t corner
    cdef Spot spot
    cdef double down, across, evidence, correction, input, contribution, detail

    @cython.locals(cell=Cell, row=Py_ssize_t, column=Py_ssize_t, neighbour=int)
    cpdef void weigh(self, Pair pair, Readings readings, BaseRate base, double overlap) noexcept
    cpdef double contribute(self, double shrinkage, double corrections_share) noexcept
    @cython.locals(cell=Cell, neighbour=int)
    cdef void count(self, BaseRate base, double yes, double no, double error) noexcept
    cdef inline double _part(self, int neighbour) noexcept
    cdef inline Py_ssize_t _index(self, int neighbour) noexcept

@cython.final
cdef class Pairs:
    cdef Filter kalman
    cdef readonly double first_share, overlap
    cdef public list active, trials
    cdef public long long random
    cdef list _trial_readings

    @cython.locals(pair=Pair, size=Py_ssize_t)
    cdef Py_ssize_t size(self) noexcept
    cdef void pin(self, Feature first, Feature second, long long labels)
    cpdef void drop(self, Pair pair)
    @cython.locals(reading=PairReading)
    cdef void credit(self, list readings, double error, double variance, double repeats) noexcept
    @cython.locals(reading=PairReading)
    cdef void refine(self, list readings, double error, double doubt) noexcept
    @cython.locals(pair=Pair, reading=PairReading)
    cdef void test_trials(self, Readings readings, BaseRate base, double error, double variance, double repeats)
    @cython.locals(reading=PairReading)
    cdef void count_trials(self, BaseRate base, double yes, double no) noexcept
    @cython.locals(pair=Pair, first=Reading, second=Reading)
    cdef void search(self, Readings readings, BaseRate base)
    @cython.locals(pair=Pair, weakest=Pair)
    cdef void _promote(self, Pair candidate, double benefit, double lag)
    cdef void _activate(self, Pair pair)
    @cython.locals(best=Reading, reading=Reading, _=Py_ssize_t)
    cdef Reading _draw(self, list readings)
    cdef Py_ssize_t _below(self, Py_ssize_t limit) noexcept
    @cython.locals(pair=Pair, pairs=list)
    cdef bint _holds(self, Feature first, Feature second)

cdef double _first_gap(Reading first, Reading second) noexcept
