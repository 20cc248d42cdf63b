"""Running analyses in worker processes."""
