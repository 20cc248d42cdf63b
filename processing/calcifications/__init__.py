"""Microcalcifications: single ones at full resolution, and their clusters."""
