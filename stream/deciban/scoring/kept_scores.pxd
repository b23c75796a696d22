cpdef as_case(score, bytes inputs, row, double start, visit)
