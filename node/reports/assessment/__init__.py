"""The assessment report: one page, and the same figures as JSON and CSV."""
