"""The instruments that profile a checkpoint, one to a file."""
