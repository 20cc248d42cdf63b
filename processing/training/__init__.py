"""Makes everything in `processing/models`. Needs the `train` extra."""
