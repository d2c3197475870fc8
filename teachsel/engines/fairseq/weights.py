"""One table of how fairseq names our weights, used in both directions."""

import re

import torch

from teachsel.formats.token_arrays import PAD
from teachsel.store.tensors import Tensors

# Applied in order. `{}` stands for k and v, which share one layer here.
_RENAMES = {
    "source_embedding": "encoder.embed_tokens",
    "target_embedding": "decoder.embed_tokens",
    "output_embedding": "decoder.output_projection",
    "length_classifier": "decoder.embed_length",
    "learned_positions": "embed_positions",
    "embedding_norm": "layernorm_embedding",
    "coder.norm": "coder.layer_norm",
    "around_self.norm": "self_attn_layer_norm",
    "around_source.norm": "encoder_attn_layer_norm",
    "around_feed_forward.norm": "final_layer_norm",
    "self_attention": "self_attn",
    "source_attention": "encoder_attn",
    "attn.query": "attn.q_proj",
    "attn.key_value": "attn.{}_proj",
    "attn.output": "attn.out_proj",
    "expand": "fc1",
    "contract": "fc2",
}
SOURCE, TARGET, OUTPUT = (f"{name}.weight" for name in list(_RENAMES.values())[:3])
# fairseq's table of positions starts with rows that no token uses.
UNUSED_POSITIONS = PAD + 1
_OLD_NORMS = {
    "encoder": ("self_attn", "final"),
    "decoder": ("self_attn", "encoder_attn", "final"),
}
NEWEST_VERSION = 3


def their_names(name: str) -> list[str]:
    for ours, theirs in _RENAMES.items():
        name = name.replace(ours, theirs)
    return [name.format(part) for part in "kv"] if "{}" in name else [name]


def modernised(weights: Tensors) -> Tensors:
    """As today's fairseq would name them, without its buffers."""
    renamed: Tensors = {}
    for name, tensor in weights.items():
        if old := re.fullmatch(r"(.*)\.in_proj_(weight|bias)", name):
            parts = zip("qkv", tensor.tensor_split(3), strict=True)
            renamed |= {f"{old[1]}.{x}_proj.{old[2]}": part for x, part in parts}
        elif old := re.fullmatch(r"((en|de)coder)(.*)\.layer_norms\.([012])\.(\w+)", name):
            norms = _OLD_NORMS[old[1]]
            renamed[f"{old[1]}{old[3]}.{norms[int(old[4]) % len(norms)]}_layer_norm.{old[5]}"] = (
                tensor
            )
        elif not name.endswith((".version", "._float_tensor")):
            renamed[OUTPUT if name == "decoder.embed_out" else name] = tensor
    return renamed


def from_fairseq(theirs: Tensors, shapes: dict[str, torch.Size]) -> Tensors:
    """Our weights of these shapes. Takes from `theirs` what it uses."""
    ours = {}
    for name, shape in shapes.items():
        tensor = torch.cat([theirs.pop(each) for each in their_names(name)]).float()
        if "learned_positions" in name:
            tensor = tensor[UNUSED_POSITIONS:][: shape[0]]
        if ".expand." in name or ".contract." in name:
            # Where one stack's feed-forward layers are narrower, units of zeros make up for it.
            wide = torch.zeros(shape)
            wide[tuple(map(slice, tensor.shape))] = tensor
            tensor = wide
        ours[name] = tensor
    return ours


def to_fairseq(ours: Tensors) -> Tensors:
    theirs = {f"{stack}.version": torch.tensor([NEWEST_VERSION]) for stack in _OLD_NORMS}
    for name, tensor in ours.items():
        if "learned_positions" in name:
            tensor = torch.cat([tensor.new_zeros(UNUSED_POSITIONS, tensor.shape[1]), tensor])
        names = their_names(name)
        theirs |= zip(names, tensor.chunk(len(names)), strict=True)
    return dict.fromkeys((SOURCE, OUTPUT), theirs[TARGET]) | theirs
