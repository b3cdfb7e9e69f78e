"""Ranges as users type them, and as other tools spell them."""
