"""Noise model, Monte Carlo trials and coverage intervals (JCGM 101)."""
