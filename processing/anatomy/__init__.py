"""Where the breast is."""
