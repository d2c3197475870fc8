"""Statistical models on plain arrays."""
