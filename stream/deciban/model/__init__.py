"""The maths: no I/O and no clock."""
