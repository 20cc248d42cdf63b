"""Looking after the data folder: retention, erasure and backup."""
