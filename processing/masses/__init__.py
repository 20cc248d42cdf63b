"""Finding and measuring masses."""

KIND = "mass"
MOST_MARKS = 5
"""Weak marks fill an image up to this many; strong ones are not held back for it."""
