"""Layer-wise relevance propagation, as Voita, Sennrich and Titov (2021) apply it."""
