"""How well the CAD performs against a truth."""
