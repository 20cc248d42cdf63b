"""What each page shows, as records. The API returns the same ones."""
