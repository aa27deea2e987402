"""Plumbing that several of the tools share. The core uses none of it, and none of it is public."""
