"""The NumPy backend. Read `instructions.py` for what each step means, then `machine.py`."""
