"""Stage 2: what happens. From a recorded pass to the frames of a timeline."""
