"""GLAT (Qian et al. 2021): the more a first pass gets wrong, the more target tokens it is shown."""

import torch
from torch import Tensor, nn

from teachsel.formats.token_arrays import PAD
from teachsel.models.base import VocabularySizes
from teachsel.models.operations import attend
from teachsel.models.packing import Packed
from teachsel.models.parallel import Reading, lowest
from teachsel.models.vanilla import VanillaNAT
from teachsel.settings import schema


class GLAT(VanillaNAT):
    def __init__(self, settings: schema.Student, sizes: VocabularySizes) -> None:
        super().__init__(settings, sizes)
        self.copy_query = nn.Linear(settings.dim, settings.dim, bias=False)

    def copy(self, source: Reading, blank: Packed) -> Tensor:
        """Each target position attends to the source's embeddings."""
        longest = blank.layout.rows.shape[1]
        positions = self.decoder.position_vectors(blank.positions, longest, source.words)
        # Undoes the scaling within `attend`, which GLAT's copy does not have.
        queries = self.copy_query(positions) * self.settings.dim**0.5
        memory = torch.cat([self.encoder.place(source.words, source.text), source.words], dim=1)
        return attend(queries, memory, blank.layout, source.text.layout, heads=1, causal=False)

    def exercise(self, source: Reading, gold: Packed, words: Tensor) -> tuple[Tensor, Tensor]:
        with self.glancing():
            wrong = self.fill(source, gold, words)[0] != gold.tokens
            mistakes = gold.sums(wrong)
            draws = torch.rand(len(words), device=words.device)
            shown = lowest(gold, draws, (mistakes * self.glancing_share).long())
        return self.reveal(words, gold.tokens, shown), gold.tokens.masked_fill(shown, PAD)
