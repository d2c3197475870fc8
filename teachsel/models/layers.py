"""Transformer layers over packed rows, shared by teachers and students."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from teachsel.models.operations import attend, dropout
from teachsel.models.packing import Layout, Packed
from teachsel.settings.schema import Shape

# fairseq numbers positions from 2.
_FIRST_POSITION = 2


@dataclass(frozen=True)
class Memory:
    """Keys and values to attend to, and which of their rows each sequence sees."""

    keys_values: Tensor
    layout: Layout


@cache
@torch.inference_mode(False)
def sinusoids(length: int, dim: int, device: torch.device, dtype: torch.dtype) -> Tensor:
    frequencies = 10000 ** (-torch.arange(dim // 2) / (dim // 2 - 1))
    angles = (torch.arange(length) + _FIRST_POSITION)[:, None] * frequencies
    return torch.cat([angles.sin(), angles.cos()], dim=1).to(device, dtype)


def embedding(size: int, dim: int) -> nn.Embedding:
    table = nn.Embedding(size, dim)
    nn.init.normal_(table.weight, std=dim**-0.5)
    return table


def linear(inputs: int, outputs: int, gain: float = 1.0) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.xavier_uniform_(layer.weight, gain)
    nn.init.zeros_(layer.bias)
    return layer


class Attention(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.heads = shape.heads
        self.query = linear(shape.dim, shape.dim, gain=0.5**0.5)
        self.key_value = linear(shape.dim, 2 * shape.dim, gain=0.75**0.5)
        self.output = linear(shape.dim, shape.dim)

    def forward(self, x: Tensor, layout: Layout, memory: Memory, causal: bool = False) -> Tensor:
        q = self.query(x)
        return self.output(attend(q, memory.keys_values, layout, memory.layout, self.heads, causal))


class Residual(nn.Module):
    """A skip connection around a sublayer, with its dropout and its pre- or post-norm."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(shape.dim)
        self.pre_norm = shape.norm == "pre"
        self.rate = shape.dropout

    def forward(self, x: Tensor, sublayer: Callable[[Tensor], Tensor]) -> Tensor:
        if self.pre_norm:
            return x + dropout(sublayer(self.norm(x)), self.rate, self.training)
        return self.norm(x + dropout(sublayer(x), self.rate, self.training))


# Given the keys and values of new rows, returns all that those rows may attend to.
Remember = Callable[[Tensor], Memory]


class Layer(nn.Module):
    def __init__(self, shape: Shape, reads_source: bool) -> None:
        super().__init__()
        self.self_attention, self.around_self = Attention(shape), Residual(shape)
        if reads_source:
            self.source_attention, self.around_source = Attention(shape), Residual(shape)
        self.expand = linear(shape.dim, shape.ffn_dim, gain=0.5)
        self.contract = linear(shape.ffn_dim, shape.dim, gain=0.5)
        self.around_feed_forward = Residual(shape)
        self.activate = torch.relu_ if shape.activation == "relu" else F.gelu

    def forward(
        self,
        x: Tensor,
        layout: Layout,
        source: Memory | None,
        causal: bool,
        remember: Remember | None,
    ) -> Tensor:
        def attend_to_self(x: Tensor) -> Tensor:
            keys_values = self.self_attention.key_value(x)
            seen = remember(keys_values) if remember else Memory(keys_values, layout)
            return self.self_attention(x, layout, seen, causal)

        x = self.around_self(x, attend_to_self)
        if source is not None:
            x = self.around_source(x, lambda x: self.source_attention(x, layout, source))
        return self.around_feed_forward(x, lambda x: self.contract(self.activate(self.expand(x))))


class Stack(nn.Module):
    """An encoder, or with `reads_source` a decoder."""

    def __init__(self, shape: Shape, depth: int, reads_source: bool) -> None:
        super().__init__()
        self.layers = nn.ModuleList(Layer(shape, reads_source) for _ in range(depth))
        self.norm = nn.LayerNorm(shape.dim) if shape.norm == "pre" else nn.Identity()
        self.embedding_norm = nn.LayerNorm(shape.dim) if shape.embedding_norm else nn.Identity()
        count = shape.learned_positions
        self.learned_positions = embedding(count, shape.dim) if count else None
        self.scale = shape.dim**0.5 if shape.scale_embeddings else 1.0
        self.rate = shape.dropout

    def position_vectors(self, positions: Tensor, below: int, like: Tensor) -> Tensor:
        """Every position is `below` a bound, which spares asking the device for the largest."""
        if self.learned_positions:
            last = self.learned_positions.num_embeddings - 1
            return self.learned_positions(positions.clamp(max=last))
        table = sinusoids(1 << below.bit_length(), like.shape[1], like.device, like.dtype)
        return table.index_select(0, positions)

    def place(self, words: Tensor, text: Packed) -> Tensor:
        """The stack's input for the words of `text`."""
        positions = self.position_vectors(text.positions, text.layout.rows.shape[1], words)
        return positions.add(words, alpha=self.scale)

    def read(self, encoded: Tensor, layout: Layout) -> list[Memory]:
        """Each layer's keys and values for the encoded source."""
        attentions = [module.get_submodule("source_attention.key_value") for module in self.layers]
        return [Memory(key_value(encoded), layout) for key_value in attentions]

    def forward(
        self,
        x: Tensor,
        layout: Layout,
        source: list[Memory] | None = None,
        causal: bool = False,
        caches: list[Remember] | None = None,
    ) -> Tensor:
        x = dropout(self.embedding_norm(x), self.rate, self.training)
        for i, layer in enumerate(self.layers):
            x = layer(x, layout, source[i] if source else None, causal, caches and caches[i])
        return self.norm(x)
