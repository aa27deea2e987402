"""Stage 3: run a lowered tape over rows of numbers."""
