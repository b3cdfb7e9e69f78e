"""Proves facts about extents, and simplifies them by what has been proved."""
