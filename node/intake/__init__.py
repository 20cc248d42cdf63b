"""The listener, the spool, which images count and when a study is complete."""
