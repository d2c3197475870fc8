"""The vanilla NAT (Gu et al. 2018, as in fairseq): predict a length, then all tokens at once."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from teachsel.formats.token_arrays import BOS, EOS, UNK, Sentences, offsets_of
from teachsel.models.base import EncoderDecoder, Student, VocabularySizes
from teachsel.models.layers import Memory
from teachsel.models.operations import best_tokens, projected_loss
from teachsel.models.packing import Packed
from teachsel.settings.schema import Shape

# Length class c means a target that is c - 128 tokens longer than its source.
_LENGTH_CLASSES = 256
_SAME_LENGTH = 128
_LENGTH_LOSS_WEIGHT = 0.1


class VanillaNAT(EncoderDecoder, Student):
    def __init__(self, shape: Shape, sizes: VocabularySizes, copy_source: bool = True) -> None:
        super().__init__(shape, sizes)
        self.copy_source = copy_source
        self.length_classifier = nn.Linear(shape.dim, _LENGTH_CLASSES, bias=False)

    def loss(self, source: Sentences, target: Sentences, smoothing: float) -> Tensor:
        packed, gold = self._pack(source), self._pack(target)
        words, memory, length_logits = self._read(packed)
        decoded = self._decode(packed, words, memory, target.lengths)
        token_loss = projected_loss(decoded, self.target_embedding.weight, gold.tokens, smoothing)
        classes = gold.layout.lengths - packed.layout.lengths + _SAME_LENGTH
        classes = classes.clamp(0, _LENGTH_CLASSES - 1)
        length_losses = F.cross_entropy(length_logits, classes, reduction="none")
        # Weighted by tokens, as the token loss is, so that accumulation changes nothing.
        return token_loss + _LENGTH_LOSS_WEIGHT * (length_losses * gold.layout.lengths).sum()

    def generate(self, source: Sentences, lengths: int) -> list[tuple[Sentences, np.ndarray]]:
        packed = self._pack(source)
        words, memory, length_logits = self._read(packed)
        predicted = source.lengths + length_logits.argmax(-1).cpu().numpy() - _SAME_LENGTH
        candidates = []
        for change in np.arange(lengths) - lengths // 2:
            inner = np.maximum(predicted + change, 1)
            logits = self.logits(self._decode(packed, words, memory, inner))
            offsets = offsets_of(inner + 2)
            scores, tokens = (x[: offsets[-1], 0].cpu().numpy() for x in best_tokens(logits, 1))
            mean_scores = np.add.reduceat(scores, offsets[:-1]) / (inner + 2)
            tokens = np.delete(tokens, np.concatenate([offsets[:-1], offsets[1:] - 1]))
            candidates.append((Sentences(tokens, offsets_of(inner)), mean_scores))
        return candidates

    def _pack(self, text: Sentences) -> Packed:
        return Packed.of(text.starting_with(BOS).ending_with(EOS), self.device)

    def _read(self, source: Packed) -> tuple[Tensor, list[Memory], Tensor]:
        words, encoded = self.encode(source)
        layout = source.layout
        padded = F.embedding(layout.rows, encoded) * layout.mask[..., None]
        mean = padded.sum(1) / layout.lengths[:, None]
        return words, self.decoder.read(encoded, layout), self.length_classifier(mean).float()

    def _decode(
        self, source: Packed, source_words: Tensor, memory: list[Memory], lengths: np.ndarray
    ) -> Tensor:
        blank = self._pack(Sentences(np.full(lengths.sum(), UNK), offsets_of(lengths)))
        if self.copy_source:
            words = F.embedding(copied_rows(source, blank), source_words)
        else:
            words = self.target_embedding(blank.tokens)
        return self.decoder(words, self.positions(blank), blank.layout, memory)


def copied_rows(source: Packed, target: Packed) -> Tensor:
    """For each target row, the source row at the same relative position."""
    stretch = (source.layout.lengths - 1) / (target.layout.lengths - 1)
    positions = torch.round(target.positions * stretch[target.sentences]).long()
    return source.layout.rows[target.sentences, positions]
