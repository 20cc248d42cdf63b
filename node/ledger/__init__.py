"""The database: the node's only state."""
