"""Training and translation on model folders."""
