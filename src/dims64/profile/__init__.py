"""Ranges, their checks, and other tools' spellings of them."""
