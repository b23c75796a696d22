"""From input records to output records: events, open cases and lessons. No I/O and no wall clock.

Every change of state is a function of the records alone, wherever the batches are cut.
"""
