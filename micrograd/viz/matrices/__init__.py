"""The matrix form of a backward pass, read off the scalar graph.

`variables`, `layers` and `finding` choose the arrays. `recognising` writes each as an expression in
the others, `derivatives` differentiates that, and `shortcuts` simplifies. `form` holds the result,
which `checking` compares with a learner's. `boards` and `timeline` tell it step by step, `grids`
and `paper` paint it, and `view` is the way in.
"""
