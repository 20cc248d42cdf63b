"""The addresses that the console answers to."""
