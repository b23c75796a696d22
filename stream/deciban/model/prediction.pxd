cimport cython

from deciban.model cimport bounds
from deciban.model.features.feature cimport Reading, Readings
from deciban.model.features.pairs cimport PairReading
from deciban.model.inputs cimport Inputs
from deciban.model.leaves cimport forest as forests
from deciban.model.leaves.walk cimport Walk
from deciban.model.parameters cimport Parameters
from deciban.model.pool cimport Pool
from deciban.model.ranking cimport Ranking
from deciban.model.regression cimport bias as biases

@cython.final
cdef class Prediction:
    cdef readonly double log_odds, prior, base, lever, curved, leaves
    cdef Walk walk
    cdef readonly long long version
    cdef readonly object features
    cdef Readings readings
    cdef list pairs
    cdef dict unknown
    cdef Pool _pool
    cdef Ranking _ranking
    cdef double run, recent, lasting, corrections, corrections_share
    cdef readonly double feature_scale, leaf_scale
    cdef Parameters model
    cdef long long revision

    cdef bint is_current(self, Parameters model) noexcept
    cdef bint is_about(self, dict x) except -1
    @cython.locals(is_new=bint)
    cdef void make(self, Parameters model, x)
    cdef void remake(self, Parameters model)
    @cython.locals(pair=PairReading)
    cdef void _weigh(self, Parameters model)
    @cython.locals(share=double, replaced=double)
    cdef void _add_leaves(self, Parameters model, double total, bint is_partial)
    cpdef double alone(self, Parameters model, Reading reading)
    cpdef list reasons(self, Py_ssize_t limit=*, say=*)
    @cython.locals(reading=Reading, pair=PairReading, inputs=Inputs)
    cpdef bytes inputs(self)
