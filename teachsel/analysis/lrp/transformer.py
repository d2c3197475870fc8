"""Propagate each prediction's relevance back through a Transformer, to its input tokens."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from teachsel.analysis.lrp import rules
from teachsel.formats.token_arrays import Sentences
from teachsel.models.base import Teacher
from teachsel.models.decoder_only import DecoderOnly
from teachsel.models.layers import Attention, Layer, Residual, Stack
from teachsel.models.transformer import Transformer

# From the relevance of a sublayer's output to that of its input and, if it reads it, the source.
Backward = Callable[[Tensor], list[Tensor]]


@torch.inference_mode()
def token_relevance(model: Teacher, source: Sentences, target: Sentences) -> list[Tensor]:
    """Of the source tokens and of the decoder's inputs, each as [sentence, step, position].

    The model is in float32. All the sources have one length, and so have all the targets.
    """
    assert isinstance(model, Transformer | DecoderOnly)
    trace = _Trace(model, source, target)
    steps = trace.target_length
    decoded = trace.shaped(trace.decoded, steps)
    best = model.logits(decoded).argmax(-1)
    start = rules.shares(model.output_weight[best] * decoded)
    start /= start.sum(-1, keepdim=True)
    relevance = torch.eye(steps, device=start.device)[:, :, None] * start[:, :, None]
    if isinstance(model, DecoderOnly):
        relevance = F.pad(relevance, (0, 0, 0, 0, trace.source_length, 0))
        (of_text,) = trace.through_stack(model.decoder, relevance, causal=True)
        of_source, of_target = of_text.split([trace.source_length, steps], dim=1)
    else:
        of_target, *of_encoding = trace.through_stack(model.decoder, relevance, causal=True)
        of_encoder = torch.stack(of_encoding).sum(0)
        (of_source,) = trace.through_stack(model.encoder, of_encoder, causal=False)
    return [part.sum(-1).mT for part in (of_source, of_target)]


class _Trace:
    """Every module's input and output in one pass of the model itself."""

    def __init__(self, model: Teacher, source: Sentences, target: Sentences) -> None:
        self.sentences = len(source)
        self.source_length, self.target_length = len(source[0]) + 1, len(target[0]) + 1
        self.inputs: dict[nn.Module, Tensor] = {}
        self.outputs: dict[nn.Module, Tensor] = {}
        hooks = [module.register_forward_hook(self._record) for module in model.modules()]
        try:
            self.decoded = model(source, target)
        finally:
            for hook in hooks:
                hook.remove()

    def _record(self, module: nn.Module, arguments: tuple[Any, ...], output: Tensor) -> None:
        self.inputs[module], self.outputs[module] = arguments[0], output

    def shaped(self, packed: Tensor, length: int) -> Tensor:
        return packed[: self.sentences * length].view(self.sentences, length, -1)

    def through_stack(self, stack: Stack, relevance: Tensor, causal: bool) -> list[Tensor]:
        """The input's relevance, then what each source attention passed to the encoder."""
        if isinstance(stack.norm, nn.LayerNorm):
            relevance = self._norm(relevance, stack.norm)
        of_encoding = []
        for layer in reversed(stack.layers):
            assert isinstance(layer, Layer)
            for residual, last, backward in self._sublayers(layer, causal):
                relevance, *read = self._residual(relevance, residual, last, backward)
                of_encoding += read
        if isinstance(stack.embedding_norm, nn.LayerNorm):
            relevance = self._norm(relevance, stack.embedding_norm)
        return [relevance, *of_encoding]

    def _sublayers(self, layer: Layer, causal: bool) -> list[tuple[Residual, nn.Linear, Backward]]:
        """Last to first: its skip connection, its last linear layer, and the rule for the rest."""

        def feed_forward(relevance: Tensor) -> list[Tensor]:
            return [self._linear(relevance, layer.expand)]

        def self_attention(relevance: Tensor) -> list[Tensor]:
            own = layer.self_attention
            parts = self._attention(relevance, own, relevance.shape[1], causal)
            return [self._linear(torch.cat(parts, dim=-1), own.query, own.key_value)]

        def source_attention(relevance: Tensor) -> list[Tensor]:
            reader = layer.source_attention
            of_q, *of_kv = self._attention(relevance, reader, self.source_length, causal=False)
            of_source = self._linear(torch.cat(of_kv, dim=-1), reader.key_value)
            return [self._linear(of_q, reader.query), of_source]

        sublayers: list[tuple[Residual, nn.Linear, Backward]] = [
            (layer.around_feed_forward, layer.contract, feed_forward),
            (layer.around_self, layer.self_attention.output, self_attention),
        ]
        if hasattr(layer, "source_attention"):
            sublayers.insert(
                1, (layer.around_source, layer.source_attention.output, source_attention)
            )
        return sublayers

    def _residual(
        self, incoming: Tensor, residual: Residual, last: nn.Linear, backward: Backward
    ) -> list[Tensor]:
        relevance = incoming if residual.pre_norm else self._norm(incoming, residual.norm)
        summands = (
            self.shaped(x, relevance.shape[1]) for x in (self.inputs[residual], self.outputs[last])
        )
        of_skip, of_branch = rules.through_sum(relevance, *summands)
        of_input, *of_source = backward(self._linear(of_branch, last))
        if residual.pre_norm:
            of_input = self._norm(of_input, residual.norm)
        return rules.rescaled([of_skip + of_input, *of_source], incoming)

    def _linear(self, relevance: Tensor, *layers: nn.Linear) -> Tensor:
        x = self.shaped(self.inputs[layers[0]], relevance.shape[1])
        return rules.through_linear(relevance, x, *layers)

    def _norm(self, relevance: Tensor, norm: nn.LayerNorm) -> Tensor:
        return rules.through_norm(
            relevance, self.shaped(self.inputs[norm], relevance.shape[1]), norm
        )

    def _attention(
        self, relevance: Tensor, attention: Attention, keys: int, causal: bool
    ) -> list[Tensor]:
        q = self.shaped(self.outputs[attention.query], relevance.shape[1])
        k, v = self.shaped(self.outputs[attention.key_value], keys).chunk(2, dim=-1)
        return rules.through_attention(relevance, q, k, v, attention.heads, causal)
