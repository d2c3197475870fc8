"""Files on disk: text, token arrays and alignments."""
