from deciban.model.row cimport Row
from deciban.scoring.state.case cimport Case

cpdef Case as_case(score, bytes inputs, Row row, double start, visit)
