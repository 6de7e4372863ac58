"""Methods that grow trees on the host.

They need no scaling, and take gaps and sparse rows as they are. `projections` are further inputs:
the directions along which a ridge regression best tells the classes apart, found out of fold.
"""
