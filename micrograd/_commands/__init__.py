"""What `python -m micrograd` runs: the demo, and the checking of files."""
