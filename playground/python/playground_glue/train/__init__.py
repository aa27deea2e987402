"""Behind the Train view.

The data come first (`cells`, `sheet`, `columns`, `presets`, `datasets`, `suggesting`), and then
the reader's `program`. A `session` trains its model and writes a `recipe`. `judging` says what the
model predicts, `rules` how its output is read, `layers` what is inside it, and `maps` shows all
this over a `plane`.
"""
