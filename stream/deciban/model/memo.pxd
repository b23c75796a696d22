cimport cython

from deciban.model.shares cimport Term

@cython.locals(term=Term)
cdef bytes write(long long labels, list terms)
@cython.locals(term=Term, fields=tuple, outgrown=bint)
cdef bint recall(bytes memo, long long labels, list terms)
