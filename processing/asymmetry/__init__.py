"""Bilateral asymmetry: how much the left breast differs from the right."""
