"""Stage 2: rewrite a traced tape into the one that runs. `lower.py` gives the order."""
