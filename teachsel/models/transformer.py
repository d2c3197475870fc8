"""The autoregressive Transformer. As in fairseq, the decoder starts from the end symbol."""

from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

from teachsel.formats.token_arrays import EOS, Sentences
from teachsel.models.base import Decoding, EncoderDecoder, Teacher
from teachsel.models.layers import Memory, sinusoids
from teachsel.models.operations import projected_loss
from teachsel.models.packing import ROW_MULTIPLE, Layout, Packed


class Transformer(EncoderDecoder, Teacher):
    def read(self, source: Sentences) -> list[Memory]:
        packed = Packed.of(source.ending_with(EOS), self.device)
        return self.decoder.read(self.encode(packed)[1], packed.layout)

    def forward(self, source: Sentences, target: Sentences) -> Tensor:
        """The decoder's state before each target token and each end symbol, packed."""
        prefix = Packed.of(target.starting_with(EOS), self.device)
        words, positions = self.target_embedding(prefix.tokens), self.positions(prefix)
        return self.decoder(words, positions, prefix.layout, self.read(source), causal=True)

    def loss(self, source: Sentences, target: Sentences, smoothing: float) -> Tensor:
        gold = Packed.of(target.ending_with(EOS), self.device).tokens
        return projected_loss(self(source, target), self.target_embedding.weight, gold, smoothing)

    def forced_logits(self, source: Sentences, target: Sentences) -> Tensor:
        return self.logits(self(source, target))

    def start(self, source: Sentences) -> Decoding:
        return _CachedDecoding(self, self.read(source))


def _consecutive(sequences: int, length: int, device: torch.device) -> Layout:
    rows = torch.arange(sequences * length, device=device).view(sequences, length)
    return Layout(rows, rows.new_full((sequences,), length))


class _CachedDecoding:
    """The cache only grows. A hypothesis lists its ancestors' rows, so nothing is reordered."""

    def __init__(self, model: Transformer, source: list[Memory]) -> None:
        self.model = model
        self.source = source
        self.sentences = len(source[0].layout.lengths)
        self.ancestors = source[0].layout.rows.new_empty((self.sentences, 0))
        self.caches = [memory.keys_values[:0] for memory in source]
        self.used = 0

    def advance(self, tokens: Tensor) -> Tensor:
        count, step = self.ancestors.shape
        alone = _consecutive(count, 1, tokens.device)
        self.ancestors = torch.cat([self.ancestors, alone.rows + self.used], dim=1)
        history = Layout(self.ancestors, alone.lengths + step)
        caches = [partial(self._remember, i, alone, history) for i in range(len(self.caches))]
        filler = -count % ROW_MULTIPLE if count > ROW_MULTIPLE else 0
        words = self.model.target_embedding(F.pad(tokens, (0, filler)))
        position = sinusoids(step + 1, like=words)[step]
        by_sentence = _consecutive(self.sentences, count // self.sentences, tokens.device)
        decoded = self.model.decoder(words, position, by_sentence, self.source, caches=caches)
        self.used += count
        return self.model.logits(decoded)[:count]

    def _remember(
        self, layer: int, alone: Layout, history: Layout, new: Tensor
    ) -> tuple[Layout, Memory]:
        cache, end = self.caches[layer], self.used + len(new)
        if end > len(cache):
            self.caches[layer] = cache.new_empty((3 * end, cache.shape[1]))
            self.caches[layer][: self.used] = cache[: self.used]
        self.caches[layer][self.used : end] = new
        return alone, Memory(self.caches[layer], history)

    def keep(self, sentences: Tensor, hypotheses: Tensor) -> None:
        layout = self.source[0].layout.take(sentences)
        self.source = [Memory(memory.keys_values, layout) for memory in self.source]
        self.sentences = len(sentences)
        self.ancestors = self.ancestors[hypotheses.flatten()]
