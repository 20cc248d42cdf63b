"""Labelled folders, as arrays for training and assessment."""
