"""Write a Transformer teacher through CTranslate2's model specification."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from ctranslate2.specs import Activation, TransformerSpec
from torch import nn

from teachsel.engines.model_folder import LONGEST_SOURCE
from teachsel.engines.translator import Translator
from teachsel.formats.token_arrays import EOS, SPECIAL_TOKENS
from teachsel.models.layers import Layer, Stack
from teachsel.models.transformer import Transformer


def write_model(teacher: Translator, folder: Path) -> None:
    model, shape, words = teacher.model, teacher.blueprint.settings, teacher.vocabularies
    assert isinstance(model, Transformer)
    spec = TransformerSpec.from_config(
        (shape.encoder_layers, shape.decoder_layers),
        shape.heads,
        pre_norm=shape.norm == "pre",
        activation=Activation.RELU if shape.activation == "relu" else Activation.GELU,
        layernorm_embedding=shape.embedding_norm,
    )
    spec.encoder.embeddings[0].weight = _array(
        (model.source_embedding or model.target_embedding).weight
    )
    spec.decoder.embeddings.weight = _array(model.target_embedding.weight)
    spec.decoder.projection.weight = _array(model.output_weight)
    count = shape.learned_positions or LONGEST_SOURCE + 2
    for part, stack in ((spec.encoder, model.encoder), (spec.decoder, model.decoder)):
        vectors = stack.position_vectors(torch.arange(count), count, model.output_weight)
        part.position_encodings.encodings = _array(vectors)
        _set_stack(part, stack)
    spec.config.add_source_eos = True
    spec.config.decoder_start_token = SPECIAL_TOKENS[EOS]
    spec.register_source_vocabulary(words.source.distinct_tokens)
    spec.register_target_vocabulary(words.target.distinct_tokens)
    spec.validate()
    spec.optimize()
    spec.save(str(folder))


def _set_stack(spec: Any, stack: Stack) -> None:
    spec.scale_embeddings = float(stack.scale)
    for name, norm in (("layer_norm", stack.norm), ("layernorm_embedding", stack.embedding_norm)):
        if isinstance(norm, nn.LayerNorm):
            _set_norm(getattr(spec, name), norm)
    for part, layer in zip(spec.layer, stack.layers, strict=True):
        assert isinstance(layer, Layer)
        own = layer.self_attention
        _set_linear(part.self_attention.linear[0], own.query, own.key_value)
        _set_linear(part.self_attention.linear[1], own.output)
        _set_norm(part.self_attention.layer_norm, layer.around_self.norm)
        if hasattr(layer, "source_attention"):
            reader = layer.source_attention
            for i, linear in enumerate((reader.query, reader.key_value, reader.output)):
                _set_linear(part.attention.linear[i], linear)
            _set_norm(part.attention.layer_norm, layer.around_source.norm)
        _set_linear(part.ffn.linear_0, layer.expand)
        _set_linear(part.ffn.linear_1, layer.contract)
        _set_norm(part.ffn.layer_norm, layer.around_feed_forward.norm)


def _set_linear(spec: Any, *layers: nn.Linear) -> None:
    spec.weight = _array(torch.cat([layer.weight for layer in layers]))
    spec.bias = _array(torch.cat([layer.bias for layer in layers]))


def _set_norm(spec: Any, norm: nn.LayerNorm) -> None:
    spec.gamma, spec.beta = _array(norm.weight), _array(norm.bias)


def _array(tensor: torch.Tensor) -> np.ndarray:
    return tensor.detach().numpy()
