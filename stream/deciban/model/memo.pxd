cimport cython

from deciban.model.shares cimport Term

@cython.locals(term=Term)
cdef bytes write(long long labels, list terms)
cdef bint is_stale(bytes memo, long long labels)
@cython.locals(term=Term, fields=tuple, outgrown=bint, stale=double)
cdef double recall(bytes memo, long long labels, list terms)
