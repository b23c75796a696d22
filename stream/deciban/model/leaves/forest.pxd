cimport cython

from deciban.model cimport bounds, flat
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
    cdef Walk _router
    cdef int[32] _ends
    cdef public int oldest
    cdef public long long lessons, due, size, most
    cdef public object pairs

    @cython.locals(index=Py_ssize_t)
    cdef void learn(self, Walk walk, BaseRate base, double yeses, double events, double offset, double missed)
    @cython.locals(index=Py_ssize_t, ends=cython.p_int)
    cdef void _note_ends(self, Py_ssize_t row, Walk walk)
    cdef void tend(self, Readings readings, BaseRate base)
    @cython.locals(tree=Tree, node=int, read=cython.longlong, slot=int)
    cpdef dict groups(self)
    @cython.locals(tree=Tree, number=int, slot=int)
    cpdef void release(self, Feature feature)
    @cython.locals(number=int)
    cpdef void forget(self, Feature feature, double value, bint is_level)
    @cython.locals(old=Tree, node=int)
    cpdef void plant(self, int number, Tree tree)
    @cython.locals(reading=Reading, feature=Feature, best=Feature, weakest=Feature, free=int, most=double)
    cdef void _seat(self, Readings readings, BaseRate base)
    cdef void _hand_over(self, Feature holder, Feature heir)
    cdef void _take_slot(self, int slot, Feature feature)
    @cython.locals(tree=Tree, number=int, room=cython.longlong, boosting=Round)
    cdef void _regrow(self, BaseRate base)
