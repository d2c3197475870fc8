"""How relevance passes back through each kind of operation.

Activations are [sentence, position, channel]. Relevance is [sentence, position, step, channel],
with one step for each prediction that is being explained.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn

_EPSILON = 1e-5
_ALPHA = _BETA = 0.5
# Terms to hold at once: within a CPU's cache, or a modest part of a GPU's memory.
_CPU_TERMS, _GPU_TERMS = 2**19, 2**26
_POSITION, _SENTENCE = (3,), (1, 3)


def shares(terms: Tensor) -> Tensor:
    """The one rule: each term's share of its output's relevance. Overwrites `terms`."""
    positive = terms.clamp(min=0)
    negative = terms.clamp_(max=0)
    positive.mul_(_ALPHA / (positive.sum(-1, keepdim=True) + _EPSILON))
    return positive.addcmul_(negative, _BETA / (negative.sum(-1, keepdim=True) - _EPSILON))


def rescaled(
    parts: list[Tensor], incoming: Tensor, over: tuple[int, ...] = _SENTENCE
) -> list[Tensor]:
    """`parts` scaled together to hold as much relevance as `incoming`."""
    held = torch.stack([part.sum(over, keepdim=True) for part in parts]).sum(0)
    scale = incoming.sum(over, keepdim=True) / (held + _EPSILON)
    return [part * scale for part in parts]


def _rows_at_once(like: Tensor, terms_per_row: int) -> int:
    return max(1, (_CPU_TERMS if like.is_cpu else _GPU_TERMS) // terms_per_row)


def _per_position(relevance: Tensor, x: Tensor, terms_of: Callable[[Tensor], Tensor]) -> Tensor:
    """`terms_of` maps rows of `x` to their [row, output, input] terms."""
    size = _rows_at_once(x, relevance.shape[-1] * x.shape[-1])
    blocks = zip(relevance.flatten(0, 1).split(size), x.flatten(0, 1).split(size), strict=True)
    passed = torch.cat([block @ shares(terms_of(rows)) for block, rows in blocks])
    by_position = rescaled([passed.unflatten(0, x.shape[:2])], relevance, _POSITION)
    return rescaled(by_position, relevance)[0]


def through_linear(relevance: Tensor, x: Tensor, *layers: nn.Linear) -> Tensor:
    """Several layers on one input count as one, with their outputs side by side."""
    weight = torch.cat([layer.weight for layer in layers])
    bias = torch.cat([layer.bias for layer in layers])[:, None] / x.shape[-1]
    return _per_position(relevance, x, lambda rows: (weight * rows[:, None]).add_(bias))


def through_norm(relevance: Tensor, x: Tensor, norm: nn.LayerNorm) -> Tensor:
    dim = x.shape[-1]
    centring = torch.eye(dim, device=x.device) - 1 / dim

    def terms_of(rows: Tensor) -> Tensor:
        deviation = (rows.var(-1, correction=0, keepdim=True) + norm.eps).sqrt()
        normal = (rows - rows.mean(-1, keepdim=True)) / deviation
        jacobian = torch.baddbmm(centring, normal[:, :, None], normal[:, None], alpha=-1 / dim)
        jacobian.mul_(norm.weight[:, None]).mul_((rows / deviation)[:, None])
        return jacobian.add_(norm.bias[:, None] / dim)

    return _per_position(relevance, x, terms_of)


def through_sum(relevance: Tensor, skip: Tensor, branch: Tensor) -> list[Tensor]:
    split = shares(torch.stack([skip, branch], dim=-1))[:, :, None]
    return rescaled([relevance * part for part in split.unbind(-1)], relevance, _POSITION)


def through_attention(
    relevance: Tensor, q: Tensor, k: Tensor, v: Tensor, heads: int, causal: bool
) -> list[Tensor]:
    """The relevance of the queries, keys and values. Each head is one function of all three."""

    def by_head(x: Tensor) -> Tensor:
        return x.unflatten(-1, (heads, -1)).movedim(-2, 1).flatten(0, 1)

    size = _rows_at_once(q, q.shape[1] * k.shape[1] * (q.shape[2] // heads) ** 2)
    blocks = zip(*(by_head(x).split(size) for x in (relevance, q, k, v)), strict=True)
    passed = [_through_heads(*block, causal=causal) for block in blocks]
    parts = (torch.cat(part).unflatten(0, (-1, heads)) for part in zip(*passed, strict=True))
    return rescaled([part.movedim(1, -2).flatten(-2) for part in parts], relevance)


def _through_heads(
    relevance: Tensor, q: Tensor, k: Tensor, v: Tensor, *, causal: bool
) -> list[Tensor]:
    # Indices: b head of a sentence, t query, s key, r step, c value channel, u key channel.
    keys, size = k.shape[1:]
    scores = q @ k.mT / size**0.5
    if causal:
        scores = scores + torch.full_like(scores, -torch.inf).triu(1)
    weights = scores.softmax(-1)
    value_terms = weights[:, :, None] * v.mT[:, None]
    slopes = (value_terms - weights[:, :, None] * (weights @ v)[..., None]) / size**0.5
    products = q[:, :, None] * k[:, None]
    key_terms = slopes[..., None] * products[:, :, None]
    terms = torch.cat([slopes @ products, key_terms.flatten(-2), value_terms], dim=-1)

    to_q, to_k, to_v = shares(terms).split([size, keys * size, keys], dim=-1)
    to_k = torch.einsum("btrc,btcx->brx", relevance, to_k).unflatten(-1, (keys, size))
    parts = [
        relevance @ to_q,
        to_k.transpose(1, 2),
        torch.einsum("btrc,btcs->bsrc", relevance, to_v),
    ]
    return rescaled(parts, relevance)
