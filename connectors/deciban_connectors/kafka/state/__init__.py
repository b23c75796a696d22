"""The stores, in the state topics.

GROUP-cases      for each input partition, its rows. A head with the input offsets ends each commit
GROUP-lessons    the lessons, the histories' updates and the forwarded records, which every worker reads
GROUP-model      a snapshot of the model, and how much of GROUP-lessons it includes
GROUP-histories  the shared stores' rows. Its head says how much of GROUP-lessons they include
"""
