"""Reading and checking any computation graph, ours or one of a class that a learner wrote."""
