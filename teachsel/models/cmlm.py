"""The conditional masked language model (Ghazvininejad et al. 2019), decoded by mask-predict."""

import torch
from torch import Tensor

from teachsel.formats.token_arrays import PAD, UNK
from teachsel.models.packing import Packed
from teachsel.models.parallel import Reading, lowest
from teachsel.models.vanilla import VanillaNAT

_PASSES = 10


class CMLM(VanillaNAT):
    def exercise(self, source: Reading, gold: Packed, words: Tensor) -> tuple[Tensor, Tensor]:
        inner = gold.layout.lengths - 2
        counts = (torch.rand(len(inner), device=words.device) * inner).long() + 1
        masked = lowest(gold, torch.rand(len(words), device=words.device), counts)
        # Filler rows share the first row's place, which is never masked.
        return self.reveal(words, gold.tokens, ~masked), gold.tokens.masked_fill(~masked, PAD)

    def first_words(self, source: Reading, blank: Packed) -> Tensor:
        return self.reveal(self.blank_words(source, blank), blank.tokens, blank.tokens != UNK)

    def fill(self, source: Reading, blank: Packed, words: Tensor) -> tuple[Tensor, Tensor]:
        passes, inner = self.settings.passes or _PASSES, blank.layout.lengths - 2
        tokens, scores = blank.tokens, torch.zeros(len(words), device=words.device)
        masked = tokens == UNK
        for done in range(1, passes + 1):
            new_tokens, new_scores = super().fill(
                source, blank, self.reveal(words, tokens, ~masked)
            )
            tokens, scores = new_tokens.where(masked, tokens), new_scores.where(masked, scores)
            masked = lowest(blank, scores, inner * (passes - done) // passes)
        return tokens, scores
