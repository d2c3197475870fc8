"""Train teachers and students into model folders."""

import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

from safetensors.torch import save_file

from teachsel import events
from teachsel.engines.hardware import Hardware
from teachsel.engines.model_folder import WEIGHTS, Blueprint, average_weights, load_weights
from teachsel.engines.translator import Translator
from teachsel.formats.token_arrays import Sentences
from teachsel.settings import schema
from teachsel.store.files import building, writing
from teachsel.store.run_folder import step_name
from teachsel.training.schedule import averaged_steps, checkpoint_steps, validation_steps
from teachsel.training.trainer import Trainer

_STATE = "state.safetensors"
Pairs = tuple[Sentences, Sentences]


def _trainer(
    blueprint: Blueprint, pairs: Pairs, seed: int, hardware: Hardware, start: Path | None = None
) -> Trainer:
    model = blueprint.build(seed)
    if start:
        model.load_state_dict(load_weights(start / WEIGHTS))
    return Trainer(model.to(hardware.device), *pairs, blueprint.settings, seed, hardware.dtype)


def train_teacher(
    folder: Path, blueprint: Blueprint, pairs: Pairs, seed: int, hardware: Hardware
) -> Iterator[int]:
    """Yield each checkpoint's step once it is saved."""
    assert isinstance(blueprint.settings, schema.Teacher)
    trainer = _trainer(blueprint, pairs, seed, hardware)
    for step in trainer.train("teacher", checkpoint_steps(blueprint.settings), folder / _STATE):
        if not (folder / step_name(step)).exists():
            with building(folder / step_name(step)) as staging:
                _save(trainer, blueprint, staging)
        yield step


def train_student(
    name: str,
    folder: Path,
    blueprint: Blueprint,
    pairs: Pairs,
    seed: int,
    hardware: Hardware,
    start: Path | None,
    dev_bleu: Callable[[Translator], float],
) -> None:
    """Train from scratch or from the model `start`, and save the last checkpoints' average."""
    assert isinstance(blueprint.settings, schema.Student)
    trainer = _trainer(blueprint, pairs, seed, hardware, start)
    translator = Translator(trainer.model, blueprint.vocabularies)
    validations = validation_steps(blueprint.settings)
    with building(folder) as staging:
        scratch = staging / "scratch"
        snapshots = {step: scratch / step_name(step) for step in averaged_steps(blueprint.settings)}
        for step in trainer.train(name, [*validations, *snapshots], scratch / _STATE):
            if step in snapshots:
                with writing(snapshots[step]) as snapshot:
                    save_file(trainer.optimizer.weights(), snapshot)
            if step in validations:
                events.note(f"{name}: dev BLEU {dev_bleu(translator):.1f} at step {step}")
        trainer.optimizer.set_weights(average_weights(list(snapshots.values())))
        score = dev_bleu(translator)
        _save(trainer, blueprint, staging, dev_bleu=score)
    shutil.rmtree(folder / scratch.name)
    events.note(f"{name}: dev BLEU {score:.1f} at the end")


def _save(trainer: Trainer, blueprint: Blueprint, folder: Path, **facts: float) -> None:
    training = {"step": trainer.step, "tokens": trainer.tokens, "seconds": trainer.seconds}
    blueprint.save(folder, trainer.optimizer.weights(), **training, **facts)
