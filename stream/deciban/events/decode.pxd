cdef object _decode_json

cpdef dict decode(value)
cpdef _any_json(value)
