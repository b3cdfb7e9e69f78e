"""Ranges in other tools' spellings: one module for each tool, reading and writing."""
