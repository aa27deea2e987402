"""Reading the graph of any class: ours, or one that a learner wrote. The checkers build on it."""
