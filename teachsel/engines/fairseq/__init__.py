"""fairseq's files, read and written without fairseq, and its commands as an engine."""
