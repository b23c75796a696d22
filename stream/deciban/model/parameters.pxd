cimport cython

from deciban.model.counts.cells cimport BaseRate
from deciban.model.features.pairs cimport Pairs
from deciban.model.features.twins cimport Twins
from deciban.model.features.vocabulary cimport Vocabulary
from deciban.model.inputs cimport Inputs
from deciban.model.leaves cimport forest as forests
from deciban.model.leaves.forest cimport Forest
from deciban.model.regression.bias cimport BiasAndDrift
from deciban.model.regression.calibration cimport Calibration
from deciban.model.regression.kalman cimport Filter
from deciban.model.regression.relevance cimport Width

@cython.final
cdef class Parameters:
    cdef readonly object settings
    cdef readonly bint symmetric, decorrelate, has_leaves
    cdef readonly tuple named_pairs
    cdef readonly BaseRate base
    cdef readonly Filter kalman
    cdef readonly BiasAndDrift bias
    cdef readonly Calibration calibration
    cdef readonly Width width
    cdef readonly Twins twins
    cdef readonly Pairs pairs
    cdef readonly Forest forest
    cdef readonly Vocabulary vocabulary
    cdef Inputs inputs
    cdef public long long events, steps, revision
