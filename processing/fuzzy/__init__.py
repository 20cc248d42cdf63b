"""Fuzzy rules that a physician can read and change, and random-fuzzy variables."""
