"""fairseq's checkpoint files: of a Transformer or a vanilla NAT, in either direction."""

from argparse import Namespace
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn, Self

import torch
from pydantic import ValidationError

from teachsel.corpus.vocabularies import Vocabularies
from teachsel.engines.fairseq import weights as names
from teachsel.engines.fairseq.options import STUDENT_ARCH, Options, model_options
from teachsel.engines.fairseq.unpickling import fields, load_plain
from teachsel.engines.model_folder import Blueprint, load_weights
from teachsel.errors import TeachselError
from teachsel.settings import schema
from teachsel.store.files import read_json
from teachsel.store.run_folder import DESCRIPTION
from teachsel.store.tensors import Tensors

_STACKS = ("encoder", "decoder")
_TASKS = (None, "translation", "translation_lev")
# These change what a model computes without always showing in its weights.
_UNSUPPORTED_OPTIONS = (
    "no_token_positional_embeddings", "cross_self_attention", "no_cross_attention",
    "adaptive_input", "adaptive_softmax_cutoff", "merge_src_tgt_embed", "base_layers",
)  # fmt: skip
_OTHER_ARCHITECTURES = ("transformer_lm", "transformer_pointer", "transformer_monotonic")


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    step: int
    seconds: float | None
    options: Options
    weights: Tensors

    @classmethod
    def read(cls, path: Path) -> Self:
        state = fields(load_plain(path))
        history, weights = state.get("optimizer_history"), fields(state.get("model"))
        step = (
            fields(history[-1]).get("num_updates") if isinstance(history, list) and history else 0
        )
        config = fields(state.get("cfg"))
        task, model = fields(config.get("task")), fields(config.get("model") or state.get("args"))
        is_tensors = all(isinstance(x, torch.Tensor) and x.dim() for x in weights.values())
        if not (weights and is_tensors and model and isinstance(step, int) and step >= 0):
            raise TeachselError(f"{path} is not a fairseq checkpoint. Check the path.")
        # Hydra's configuration nests each stack's options.
        nested = {f"{x}_{name}": v for x in _STACKS for name, v in fields(model.get(x)).items()}
        options = {"task": task.get("_name"), "arch": model.get("_name")}
        options |= {name: value for name, value in (model | nested).items() if value is not None}
        options |= {name: task[name] for name in ("source_lang", "target_lang") if task.get(name)}
        seconds = fields(state.get("extra_state")).get("previous_training_time")
        return cls(path, step, seconds if isinstance(seconds, float) else None, options, weights)

    @property
    def languages(self) -> tuple[str, str] | None:
        source, target = self.options.get("source_lang"), self.options.get("target_lang")
        return (source, target) if isinstance(source, str) and isinstance(target, str) else None

    def convert(
        self, words: Vocabularies, trained_with: schema.Training | None = None
    ) -> tuple[Blueprint, Tensors]:
        """The model's shape comes from the file, and its other settings from `trained_with`."""
        section = self._section()
        try:
            theirs = names.modernised(self.weights)
            shape = self._shape(theirs, words) | {"steps": max(self.step, 1)}
            if section is schema.Student:
                shape |= self._student_options()
            known = trained_with.model_dump() if trained_with else {}
            blueprint = Blueprint(section.model_validate(known | shape), words)
            with torch.device("meta"):
                shapes = {name: x.shape for name, x in blueprint.build().state_dict().items()}
            ours = names.from_fairseq(theirs, shapes)
        except KeyError as missing:
            self._refuse(f"a model without {missing.args[0]}")
        except (ValidationError, RuntimeError, IndexError, TypeError, ValueError):
            self._refuse("this shape of model")
        misfits = [name for name in shapes if ours[name].shape != shapes[name]]
        if others := [x for x in theirs if x not in (names.SOURCE, names.OUTPUT)] + misfits:
            self._refuse(f"the weights {others[0]!r}")
        if not all(tensor.isfinite().all() for tensor in ours.values()):
            raise TeachselError(f"{self.path} has weights that are not finite. Leave it out.")
        return blueprint, ours

    def _section(self) -> type[schema.Teacher | schema.Student]:
        arch, task = str(self.options.get("arch")), self.options.get("task")
        supported = arch.startswith(("transformer", STUDENT_ARCH))
        if not supported or arch.startswith(_OTHER_ARCHITECTURES):
            self._refuse(f"the architecture {arch!r}")
        if task not in _TASKS:
            self._refuse(f"the task {task!r}")
        for name in _UNSUPPORTED_OPTIONS:
            if self.options.get(name):
                self._refuse(f"--{name.replace('_', '-')}")
        return schema.Student if arch.startswith(STUDENT_ARCH) else schema.Teacher

    def _shape(self, weights: Tensors, words: Vocabularies) -> dict[str, Any]:
        source, target = weights[names.SOURCE], weights[names.TARGET]
        self._check_dictionaries(len(source), len(target), words)
        if source.shape[1] != target.shape[1]:
            self._refuse("an encoder and a decoder of different widths")
        activation = self.options.get("activation_fn") or "relu"
        if activation not in ("relu", "gelu"):
            self._refuse(f"--activation-fn {activation!r}")
        pre_norm, learned = (bool(self._of_both(x)) for x in ("normalize_before", "learned_pos"))
        if pre_norm and not all(map(self._has_final_norm, _STACKS)):
            self._refuse("pre-norm layers without a final norm")
        tables = [weights[f"{x}.embed_positions.weight"] for x in _STACKS if learned]
        tied = torch.equal(weights.get(names.OUTPUT, target), target)
        return {
            **{f"{x}_layers": sum(_is_layer(name, x) for name in weights) for x in _STACKS},
            "dim": target.shape[1],
            "ffn_dim": max(len(weights[f"{x}.layers.0.fc1.weight"]) for x in _STACKS),
            "heads": self._of_both("attention_heads"),
            "norm": "pre" if pre_norm else "post",
            "activation": activation,
            "learned_positions": min(map(len, tables)) - names.UNUSED_POSITIONS if learned else 0,
            "tie": "none" if not tied else "all" if torch.equal(source, target) else "output",
            "scale_embeddings": not self.options.get("no_scale_embedding"),
            "embedding_norm": "encoder.layernorm_embedding.weight" in weights,
        }

    def _student_options(self) -> dict[str, Any]:
        if self.options.get("layernorm_embedding"):
            self._refuse("--layernorm-embedding in a NAT")
        return {
            "copy_source": bool(self.options.get("src_embedding_copy")),
            "length_offset": bool(self.options.get("pred_length_offset")),
        }

    def _check_dictionaries(self, source: int, target: int, words: Vocabularies) -> None:
        for side, rows, size in (
            ("source", source, words.source.size),
            ("target", target, words.target.size),
        ):
            if rows != size:
                raise TeachselError(
                    f"{self.path} has {rows:,} {side} embeddings, but the {side} dictionary has "
                    f"{size:,} tokens with the special ones. Give the data-bin it was trained on."
                )
        if self.options.get("share_all_embeddings") and words.source.tokens != words.target.tokens:
            raise TeachselError(
                f"{self.path} shares its embeddings, but the two dictionaries differ. "
                "Give the data-bin it was trained on."
            )

    def _has_final_norm(self, stack: str) -> bool:
        """fairseq skips the norm in the files of its first versions."""
        version = self.weights.get(f"{stack}.version", torch.tensor([names.NEWEST_VERSION]))[0]
        return f"{stack}.layer_norm.weight" in self.weights and bool(
            version >= 2 + (stack == "decoder")
        )

    def _of_both(self, option: str) -> Any:
        encoder, decoder = (self.options.get(f"{stack}_{option}") for stack in _STACKS)
        if (encoder or None) != (decoder or None):
            self._refuse(f"an encoder and a decoder that differ in {option.replace('_', '-')}")
        return encoder

    def _refuse(self, what: str) -> NoReturn:
        raise TeachselError(
            f"{self.path}: teachsel cannot import {what}. It reads fairseq's standard "
            f"transformer and {STUDENT_ARCH}."
        ) from None


def _is_layer(name: str, stack: str) -> bool:
    return name.startswith(f"{stack}.layers.") and name.endswith(".fc1.weight")


def write_checkpoint(model: Path, path: Path) -> None:
    """For fairseq-generate, or for fairseq-train to fine-tune."""
    blueprint, step = Blueprint.load(model), read_json(model / DESCRIPTION)["step"]
    options = model_options(blueprint) | {"label_smoothing": 0.0, "data": "data-bin"}
    state = {
        "args": Namespace(**options),
        "model": names.to_fairseq(load_weights(model)),
        "optimizer_history": [{"num_updates": step, "lr_scheduler_state": {}}],
        "extra_state": {"previous_training_time": 0},
    }
    with path.open("wb") as file:
        torch.save(state, file)
