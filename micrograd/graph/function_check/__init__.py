"""What gradcheck does for one result: each node's rule, then the gradient of the whole.

An Op can be run again by itself, so its rule is checked directly. A hand-written rule cannot, so
we nudge an input and run the whole function again. Every node moves a little, and the chain rule
says how far: the sum of local derivative × the move of each of its inputs. The first node that
moves differently has the wrong rule.
"""
