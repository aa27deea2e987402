"""Stage 1: run the user's code once, write down its operations, and refuse what cannot replay."""
