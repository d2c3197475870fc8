"""The vanilla NAT (Gu et al. 2018, as in fairseq): predict a length, then all tokens at once."""

import numpy as np
import torch.nn.functional as F
from torch import Tensor, nn

from teachsel.formats.token_arrays import Sentences, offsets_of
from teachsel.models.base import Candidates, VocabularySizes
from teachsel.models.operations import projected_loss
from teachsel.models.packing import Packed
from teachsel.models.parallel import ParallelStudent, Reading
from teachsel.settings import schema

# With an offset, length class c means a target that is c - 128 tokens longer than its source.
_LENGTH_CLASSES = 256
_SAME_LENGTH = 128
_LENGTH_LOSS_WEIGHT = 0.1


class VanillaNAT(ParallelStudent):
    """`exercise` and `fill` are what the other students with a length predictor change."""

    def __init__(self, settings: schema.Student, sizes: VocabularySizes) -> None:
        super().__init__(settings, sizes)
        self.length_classifier = nn.Linear(settings.dim, _LENGTH_CLASSES, bias=False)

    def loss(self, source: Sentences, target: Sentences, smoothing: float) -> Tensor:
        reading, gold = self.read(source), self.wrap(target)
        length_logits = self._length_logits(reading)
        words = self.blank_words(reading, self.blank(target.lengths))
        words, wanted = self.exercise(reading, gold, words)
        decoded = self.decode(reading, gold, words)
        token_loss = projected_loss(decoded, self.output_weight, wanted, smoothing)
        classes = (gold.layout.lengths - self._shortest(reading)).clamp(0, _LENGTH_CLASSES - 1)
        length_losses = F.cross_entropy(length_logits, classes, reduction="none")
        # Weighted by tokens, as the token loss is, so that accumulation changes nothing.
        return token_loss + _LENGTH_LOSS_WEIGHT * (length_losses * gold.layout.lengths).sum()

    def exercise(self, source: Reading, gold: Packed, words: Tensor) -> tuple[Tensor, Tensor]:
        """The decoder's input in training, and each row's target, which is PAD if it has none."""
        return words, gold.tokens

    def generate(self, source: Sentences, lengths: int) -> Candidates:
        reading = self.read(source)
        predicted = self._length_logits(reading).argmax(-1) + self._shortest(reading)
        candidates = []
        for change in np.arange(lengths) - lengths // 2:
            inner = np.maximum(predicted.cpu().numpy() - 2 + change, 1)
            blank, offsets = self.blank(inner), offsets_of(inner + 2)
            filled = self.fill(reading, blank, self.blank_words(reading, blank))
            tokens, scores = (x[: offsets[-1]].cpu().numpy() for x in filled)
            mean_scores = np.add.reduceat(scores, offsets[:-1]) / (inner + 2)
            candidates.append((Sentences(tokens, offsets), mean_scores))
        return candidates

    def fill(self, source: Reading, blank: Packed, words: Tensor) -> tuple[Tensor, Tensor]:
        """Each row's token and its log-probability."""
        return self.predict(self.decode(source, blank, words))

    def _length_logits(self, source: Reading) -> Tensor:
        layout = source.text.layout
        padded = F.embedding(layout.rows, source.encoded) * layout.mask[..., None]
        return self.length_classifier(padded.sum(1) / layout.lengths[:, None]).float()

    def _shortest(self, source: Reading) -> Tensor:
        """The target length that class 0 stands for."""
        return (source.text.layout.lengths - _SAME_LENGTH) * self.settings.length_offset
