"""Marking a class: `micrograd check` finds each submission, runs it, and writes the marks."""
