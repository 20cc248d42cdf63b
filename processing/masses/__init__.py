"""Finding and measuring masses."""
