"""Finds the objects that a function can reach, without running it. Start with `reach`.

The compiler watches them for changes, and `fit` looks among them for the model inside a lambda.
"""
