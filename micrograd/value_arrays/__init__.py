"""The NumPy array that `to_values` makes. It has a Value in each cell, and no gradient of its own.

`value_array` hears NumPy's calls, and `computing` answers them with scalar operations, some of
which are in `more_ops`. It notes each call, so that the matrix form can write it out.
"""
