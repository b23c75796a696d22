cimport cython

from deciban.model cimport bounds
from deciban.model.counts.cells cimport BaseRate
from deciban.model.features.feature cimport Feature, Reading, Readings
from deciban.model.leaves cimport columns as slots
from deciban.model.leaves cimport grower as growing
from deciban.model.leaves cimport sample as samples
from deciban.model.leaves cimport tree as trees
from deciban.model.leaves.boosting cimport Round
from deciban.model.leaves.columns cimport Columns
from deciban.model.leaves.sample cimport Sample
from deciban.model.leaves.tree cimport Tree
from deciban.model.leaves.walk cimport Walk

cdef double GIVEN, RATE, PROOF, HALF_PROOF, PROMOTION
cdef long long FIRST_TREE, LONGEST_WAIT

@cython.final
cdef class Forest:
    cdef readonly list trees
    cdef readonly Columns columns
    cdef readonly Sample sample
    cdef public int oldest
    cdef public long long lessons, due, size, most
    cdef public object pairs

    @cython.locals(tree=Tree, visit=int, node=int, number=int, row=int)
    cdef void learn(self, Walk walk, BaseRate base, double yeses, double events, double offset, double missed)
    cdef void tend(self, Readings readings, BaseRate base)
    @cython.locals(tree=Tree, node=int, read=cython.longlong, slot=int)
    cpdef dict groups(self)
    @cython.locals(tree=Tree, number=int, slot=int)
    cpdef void release(self, Feature feature)
    @cython.locals(number=int)
    cpdef void forget(self, Feature feature, double value, bint is_level)
    @cython.locals(old=Tree)
    cpdef void plant(self, int number, Tree tree)
    @cython.locals(reading=Reading, feature=Feature, best=Feature, weakest=Feature, free=int, most=double)
    cdef void _seat(self, Readings readings, BaseRate base)
    cdef void _hand_over(self, Feature holder, Feature heir)
    cdef void _take_slot(self, int slot, Feature feature)
    @cython.locals(tree=Tree, number=int, room=cython.longlong, boosting=Round)
    cdef void _regrow(self, BaseRate base)
