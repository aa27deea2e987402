"""Training: `fit` and `predict` (start with loop.py), `batched`, and `minimize` (descent.py)."""
