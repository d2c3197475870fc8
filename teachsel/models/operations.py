"""The operations that run as numba kernels on a CPU and as torch calls on other devices."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from teachsel.formats.token_arrays import PAD
from teachsel.models.cpu_kernels import softmax
from teachsel.models.cpu_kernels.additive_attention import AdditiveAttention
from teachsel.models.cpu_kernels.attention import PackedAttention, attention_output
from teachsel.models.cpu_kernels.dropout import HashedDropout
from teachsel.models.cpu_kernels.lstm_cell import LSTMCell
from teachsel.models.cpu_kernels.numbers import as_array
from teachsel.models.packing import Layout

# Logits are made this many rows at a time: few enough for a CPU's cache or a GPU's memory.
_CPU_LOGIT_ROWS = 512
_GPU_LOGIT_ROWS = 8192
NO_TARGET = -1


def uses_kernels(tensor: Tensor) -> bool:
    return tensor.is_cpu


def attend(
    q: Tensor, kv: Tensor, queries: Layout, keys: Layout, heads: int, causal: bool
) -> Tensor:
    """Multi-head attention. A row of `kv` is a key followed by a value."""
    if uses_kernels(q):
        kernel = PackedAttention.apply if q.requires_grad else attention_output
        return kernel(q, kv, queries, keys, heads, causal)
    padded = (q[queries.rows], *kv[keys.rows].chunk(2, dim=-1))
    query, key, value = (x.unflatten(-1, (heads, -1)).transpose(1, 2) for x in padded)
    mask = None if causal else keys.mask[:, None, None, :]
    mixed = F.scaled_dot_product_attention(query, key, value, attn_mask=mask, is_causal=causal)
    # Padding goes to a spare last row; selecting by mask would wait for the device.
    rows = torch.where(queries.mask, queries.rows, len(q)).flatten()
    out = q.new_zeros(len(q) + 1, q.shape[1])
    return out.index_copy(0, rows, mixed.transpose(1, 2).reshape(len(rows), -1))[:-1]


def attend_additively(q: Tensor, keys: Tensor, values: Tensor, v: Tensor, seen: Layout) -> Tensor:
    """Row s of `q` weighs the rows of sequence s by v·tanh(q + key). Later rows are filler."""
    if uses_kernels(q):
        return AdditiveAttention.apply(q, keys, values, v, seen)
    count = len(seen.lengths)
    scores = (keys[seen.rows] + q[:count, None]).tanh() @ v
    weights = scores.masked_fill(~seen.mask, -torch.inf).softmax(-1)
    return F.pad((weights[:, None] @ values[seen.rows])[:, 0], (0, 0, 0, len(q) - count))


def lstm_cell(gates: Tensor, cells: Tensor) -> tuple[Tensor, Tensor]:
    """The new state and cell. A fifth gate first blends two cells that lie side by side."""
    width = gates.shape[1] // 4 if gates.shape[1] == 4 * cells.shape[1] else gates.shape[1] // 5
    if uses_kernels(gates):
        return LSTMCell.apply(gates, cells, width)
    write, forget, show, candidate, *blend = gates.split(width, dim=1)
    if blend:
        cells = torch.lerp(cells[:, width:], cells[:, :width], blend[0].sigmoid())
    cells = forget.sigmoid() * cells + write.sigmoid() * candidate.tanh()
    return show.sigmoid() * cells.tanh(), cells


def dropout(x: Tensor, rate: float, training: bool) -> Tensor:
    if not training or rate == 0:
        return x
    return HashedDropout.apply(x, rate) if uses_kernels(x) else F.dropout(x, rate)


def best_tokens(logits: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """The log-probabilities and ids of each row's `count` likeliest tokens other than PAD."""
    if uses_kernels(logits):
        scores = torch.full((len(logits), count), -torch.inf)
        tokens = torch.zeros(scores.shape, dtype=torch.int64)
        softmax.best_tokens(as_array(logits), as_array(scores), as_array(tokens))
        return scores, tokens
    log_probs = logits.log_softmax(-1, dtype=torch.float32)
    log_probs[:, PAD] = -torch.inf
    if count > logits.shape[1]:
        log_probs = F.pad(log_probs, (0, count - logits.shape[1]), value=-torch.inf)
    scores, tokens = log_probs.topk(count)
    return scores, tokens.clamp_(max=logits.shape[1] - 1)


def projected_best_tokens(x: Tensor, weight: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """`best_tokens` of `x @ weight.T`, without holding all the logits."""
    blocks = [best_tokens(block @ weight.T, count) for block in x.split(_logit_rows(x))]
    scores, tokens = blocks[0] if len(blocks) == 1 else map(torch.cat, zip(*blocks, strict=True))
    return scores, tokens


def projected_normalisers(x: Tensor, weight: Tensor) -> Tensor:
    """Each row's log Σ exp of `x @ weight.T`, without holding all the logits."""
    normalisers = []
    for block in x.split(_logit_rows(x)):
        logits = block @ weight.T
        score, token = best_tokens(logits, 1)
        normalisers.append(logits.gather(1, token) - score)
    return torch.cat(normalisers)[:, 0]


def _logit_rows(x: Tensor) -> int:
    return _CPU_LOGIT_ROWS if x.is_cpu else _GPU_LOGIT_ROWS


def _loss_to_gradient(logits: Tensor, targets: Tensor, smoothing: float) -> Tensor:
    """Return each row's loss, and overwrite the logits with its gradient."""
    if uses_kernels(logits):
        losses = torch.empty(len(logits))
        softmax.loss_to_gradient(as_array(logits), as_array(targets), smoothing, as_array(losses))
        return losses
    with torch.enable_grad():
        wide = logits.detach().float().requires_grad_()
        gold = wide.gather(1, targets.clamp(min=0)[:, None])[:, 0] * (targets != NO_TARGET)
        losses = wide.logsumexp(1) - (1 - smoothing) * gold - smoothing * wide.mean(1)
        losses = losses * (targets != PAD)
        (gradient,) = torch.autograd.grad(losses.sum(), wide)
    logits.copy_(gradient)
    return losses.detach()


class _ProjectedLoss(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, targets: Tensor, smoothing: float) -> Tensor:
        d_x, d_weight = torch.empty_like(x), torch.zeros_like(weight)
        total = x.new_zeros((), dtype=torch.float32)
        size = _logit_rows(x)
        blocks = zip(x.split(size), targets.split(size), d_x.split(size), strict=True)
        for block, block_targets, d_block in blocks:
            logits = block @ weight.T
            total += _loss_to_gradient(logits, block_targets, smoothing).sum()
            torch.mm(logits, weight, out=d_block)
            d_weight.addmm_(logits.T, block)
        ctx.save_for_backward(d_x, d_weight)
        return total

    @staticmethod
    def backward(ctx: Any, d_total: Tensor) -> tuple[Tensor | None, ...]:
        d_x, d_weight = ctx.saved_tensors
        return d_x * d_total, d_weight * d_total, None, None


def projected_loss(x: Tensor, weight: Tensor, targets: Tensor, smoothing: float) -> Tensor:
    """Summed label-smoothed cross-entropy of `x @ weight.T`, without holding all the logits.

    A row whose target is PAD adds nothing. One with NO_TARGET adds all but its target's term.
    """
    return _ProjectedLoss.apply(x, weight, targets, smoothing)
