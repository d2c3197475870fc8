"""The run folder, and results that are keyed and published whole."""
