cpdef dict decode(value)
