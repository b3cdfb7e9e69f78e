"""Holds ranges against a model, and gives advice where they do not fit."""
