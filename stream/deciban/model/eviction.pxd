cimport cython

from deciban.model.base_rate cimport BaseRate
from deciban.model.cell cimport Cell
from deciban.model.feature cimport Feature
from deciban.model.knots cimport Knot
from deciban.model.pair cimport Pair

cdef double KEPT

@cython.locals(feature=Feature, cell=Cell, pair=Pair)
cpdef list evict_values(dict features, list pairs, BaseRate base, long long size, long long limit)
@cython.locals(feature=Feature)
cpdef list rarest_features(dict features, BaseRate base, long long limit)
@cython.locals(knot=Knot)
cdef double _counted(Feature feature, BaseRate base)
cdef double _worth(double count, long long stamp, BaseRate base, double limit) noexcept
