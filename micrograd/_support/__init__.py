"""What ops.py, engine.py and nn/mlp.py lean on: rare cases, and the wording of errors."""
