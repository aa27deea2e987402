"""Behind the Train view.

The data come first (`cells`, `sheet`, `columns`, `presets`, `datasets`), and then the reader's
`program`. A `session` trains its model and writes a `recipe`. `judging` says what the model
predicts, `layers` what is inside it, and `maps` shows both over a `plane`.
"""
