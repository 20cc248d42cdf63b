"""The node's TOML configuration."""
