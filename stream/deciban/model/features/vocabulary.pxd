cimport cython

from deciban.model.counts.cells cimport BaseRate, Cell
from deciban.model.counts.knots cimport Knot
from deciban.model.features.feature cimport Feature
from deciban.model.features.pairs cimport Pair, Pairs
from deciban.model.features.twins cimport Twins
from deciban.model.features.usual cimport UsualFeatures
from deciban.model.leaves.forest cimport Forest
from deciban.model.regression.kalman cimport Filter

cdef double KEPT, LARGEST_PAIR
cdef long long VALUES_PER_FEATURE, FEWEST_FEATURES, MOST_NEW

@cython.final
cdef class Vocabulary:
    cdef Filter kalman
    cdef Pairs pairs
    cdef Twins twins
    cdef Forest forest
    cdef readonly UsualFeatures usual
    cdef public dict features
    cdef public long long max_values, admitted, values, evictions, drops

    cpdef long long size(self) noexcept
    cdef long long max_features(self) noexcept
    cdef Feature admit(self, name, double share, double gate)
    cpdef void confine(self, BaseRate base)
    @cython.locals(feature=Feature, pair=Pair)
    cpdef void drop(self, list victims)
    @cython.locals(feature=Feature, pair=Pair)
    cdef void _remove(self, list features)
    @cython.locals(feature=Feature, cell=Cell, pair=Pair)
    cdef list _evict_values(self, BaseRate base, long long size)
    @cython.locals(feature=Feature)
    cdef list _rarest_features(self, BaseRate base, long long limit)

@cython.locals(knot=Knot)
cdef double _counted(Feature feature, BaseRate base)
cdef double _worth(double count, long long stamp, BaseRate base, double limit) noexcept
