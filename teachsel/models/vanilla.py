"""The vanilla NAT (Gu et al. 2018, as in fairseq): predict a length, then all tokens at once."""

import numpy as np
import torch.nn.functional as F
from torch import Tensor, nn

from teachsel.formats.token_arrays import BOS, EOS, Sentences, offsets_of
from teachsel.models.base import Candidates, VocabularySizes
from teachsel.models.operations import projected_loss
from teachsel.models.packing import Packed, moved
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
        length_losses = self._length_losses(length_logits, reading, gold)
        # Weighted by tokens, as the token loss is, so that accumulation changes nothing.
        return token_loss + _LENGTH_LOSS_WEIGHT * (length_losses * gold.layout.lengths).sum()

    def exercise(self, source: Reading, gold: Packed, words: Tensor) -> tuple[Tensor, Tensor]:
        """The decoder's input in training, and each row's target, which is PAD if it has none."""
        return words, gold.tokens

    def scores(self, source: Sentences, target: Sentences, owners: np.ndarray) -> Tensor:
        """With the length's. A source's targets of one length share one pass of the decoder."""
        kinds, shared = np.unique([owners, target.lengths], axis=1, return_inverse=True)
        reading, blank, gold = (
            self.read(source.take(kinds[0])),
            self.blank(kinds[1]),
            self.wrap(target),
        )
        decoded = self.decode(reading, blank, self.first_words(reading, blank))
        passes = moved(shared.ravel(), self.device)
        rows = blank.layout.rows[passes[gold.sentences], gold.positions]
        scores = self.logits_of(gold.tokens, decoded[rows]) - self.normalisers(decoded)[rows]
        length_losses = self._length_losses(self._length_logits(reading), reading, blank)
        inner = gold.sums(scores * (gold.tokens != BOS) * (gold.tokens != EOS))
        return (inner - length_losses[passes]) / gold.layout.lengths

    def first_words(self, source: Reading, blank: Packed) -> Tensor:
        """The decoder's input on its first pass."""
        return self.blank_words(source, blank)

    def generate(self, source: Sentences, lengths: int) -> Candidates:
        reading = self.read(source)
        predicted = self._length_logits(reading).argmax(-1) + self._shortest(reading)
        candidates = []
        for change in np.arange(lengths) - lengths // 2:
            inner = np.maximum(predicted.cpu().numpy() - 2 + change, 1)
            blank, offsets = self.blank(inner), offsets_of(inner + 2)
            filled = self.fill(reading, blank, self.first_words(reading, blank))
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

    def _length_losses(self, logits: Tensor, source: Reading, target: Packed) -> Tensor:
        classes = (target.layout.lengths - self._shortest(source)).clamp(0, _LENGTH_CLASSES - 1)
        return F.cross_entropy(logits, classes, reduction="none")

    def _shortest(self, source: Reading) -> Tensor:
        """The target length that class 0 stands for."""
        return (source.text.layout.lengths - _SAME_LENGTH) * self.settings.length_offset
