"""Step-by-step decoding with a Transformer stack."""

from functools import partial

import torch
from torch import Tensor, nn

from teachsel.models.layers import Memory, Stack
from teachsel.models.packing import Layout, rounded


class CachedDecoding:
    """The cache only grows. A hypothesis lists its ancestors' rows, so nothing is reordered.

    `past` is each layer's memory of what precedes the first step, which may be nothing.
    """

    def __init__(
        self, stack: Stack, embedding: nn.Embedding, past: list[Memory], source: list[Memory]
    ) -> None:
        self.stack, self.embedding, self.source = stack, embedding, source
        self.history = past[0].layout
        self.caches = [memory.keys_values for memory in past]
        self.used = len(self.caches[0])

    def advance(self, tokens: Tensor) -> Tensor:
        rows, positions = self.history.rows, self.history.lengths
        alone = Layout.singles(len(tokens), tokens.device)
        new = alone.rows + self.used
        rows = torch.cat([rows, new], dim=1).scatter_(1, positions[:, None], new)
        self.history = Layout(rows, positions + 1)
        words = self.embedding(rounded(tokens))
        x = self.stack.position_vectors(rounded(positions), rows.shape[1], words)
        caches = [partial(self._remember, i) for i in range(len(self.caches))]
        x = self.stack(x.add_(words, alpha=self.stack.scale), alone, self.source, caches=caches)
        self.used += len(tokens)
        return x

    def _remember(self, layer: int, new: Tensor) -> Memory:
        cache, end = self.caches[layer], self.used + len(new)
        if end > len(cache):
            self.caches[layer] = cache.new_empty((3 * end, cache.shape[1]))
            self.caches[layer][: self.used] = cache[: self.used]
        self.caches[layer][self.used : end] = new
        return Memory(self.caches[layer], self.history)

    def keep(self, parents: Tensor) -> None:
        self.history = self.history.take(parents)
        if self.source:
            layout = self.source[0].layout.take(parents)
            self.source = [Memory(memory.keys_values, layout) for memory in self.source]
