cpdef as_case(score, bytes inputs, dict features, double start, visit)
