"""Ranges, the profiles that they make up, and profile files."""
