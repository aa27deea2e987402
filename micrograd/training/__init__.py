"""`fit` and `predict` (loop.py, with one step in eager.py), and `minimize` (descent.py)."""
