cimport cython

from deciban.histories.counts cimport Counts
from deciban.histories.derive cimport Entity

cdef Py_ssize_t MOST_FOLLOWED

cdef class Histories:
    cdef Counts _counts
    cdef list _entities
    cdef tuple _preferred
    cdef object _derivations, _max_entities
    cdef bint _owns_rows

    @cython.locals(entity=Entity, inputs=dict, keys=dict, numbers=dict, categories=dict)
    cpdef read(self, dict features, time, dict earlier=*, visit=*)
    @cython.locals(entity=Entity, known=dict, latest=double, row=Py_ssize_t)
    cdef dict _known(self, dict inputs, visit)
    cdef void _confine(self, bint is_starting)
    cdef tuple _followed(self, dict inputs)
    cdef bint _is_own(self, name, parse)
    @cython.locals(entity=Entity, time=double, timed=bint, keys=dict, key=cython.longlong, fresh=bint)
    cdef void _derive(self, visit, dict numbers, dict categories, tuple unchanged, dict into)
    @cython.locals(entity=Entity)
    cpdef dict refreshed(self, dict inputs, visit)
    cpdef apply(self, update, double known_at=*)
