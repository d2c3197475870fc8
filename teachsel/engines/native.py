"""teachsel's own training and decoding."""

import atexit
import shutil
import signal
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from teachsel import events, interrupts
from teachsel.engines.engine import DevBleu, Task
from teachsel.engines.hardware import Hardware
from teachsel.engines.model_folder import average_weights, load_weights
from teachsel.engines.translator import Translator
from teachsel.errors import TeachselError
from teachsel.models.base import Student
from teachsel.settings import schema
from teachsel.store.files import building
from teachsel.store.run_folder import step_name
from teachsel.store.tensors import load_tensors, save_tensors
from teachsel.training import team
from teachsel.training.schedule import averaged_steps, checkpoint_steps, validation_steps
from teachsel.training.trainer import Trainer

_STATE = "state.safetensors"


@dataclass(frozen=True)
class NativeEngine:
    hardware: Hardware

    def translator(self, model: Path) -> Translator:
        return Translator.load(model, self.hardware)

    def train_teacher(self, task: Task, folder: Path) -> Iterator[int]:
        assert isinstance(task.settings, schema.Teacher)
        trainer = self._lead(task)
        for step in trainer.train(task.name, checkpoint_steps(task.settings), folder / _STATE):
            if not (folder / step_name(step)).exists():
                with building(folder / step_name(step)) as staging:
                    _save(trainer, task, staging)
            yield step

    def train_student(self, task: Task, folder: Path, dev_bleu: DevBleu) -> None:
        assert isinstance(task.settings, schema.Student)
        trainer, name = self._lead(task), f"student {task.name}"
        left_out = _count_left_out(trainer, name)
        translator = Translator(trainer.model, task.blueprint)
        validations = validation_steps(task.settings)
        with building(folder) as staging:
            scratch = staging / "scratch"
            snapshots = {step: scratch / step_name(step) for step in averaged_steps(task.settings)}
            for step in trainer.train(name, [*validations, *snapshots], scratch / _STATE):
                if step in snapshots:
                    save_tensors(snapshots[step], trainer.optimizer.weights())
                if step in validations:
                    events.note(f"{name}: dev BLEU {dev_bleu(translator):.1f} at step {step}")
            trainer.optimizer.set_weights(average_weights(map(load_tensors, snapshots.values())))
            score = dev_bleu(translator)
            _save(trainer, task, staging, dev_bleu=score, pairs_left_out=left_out)
        shutil.rmtree(folder / scratch.name)
        events.note(f"{name}: dev BLEU {score:.1f} at the end")

    def _lead(self, task: Task) -> Trainer:
        team.from_leader((task, self.hardware))
        return _trainer(task, self.hardware)


def join_torchrun() -> bool:
    """Under torchrun, call this first, and go on only if it returns True.

    It does so at once in the leading process. The others help to train until that one ends.
    """
    team.join()
    if team.rank() == 0:
        atexit.register(team.dismiss)
        return True
    # The leader finishes its update and saves when it is told to stop, and needs the others to.
    with interrupts.handled_by(signal.SIG_IGN), team.until_leader_leaves():
        while job := team.from_leader():
            task, hardware = job
            _trainer(task, Hardware.choose(hardware.device.type, hardware.precision)).follow()
    return False


def _trainer(task: Task, hardware: Hardware) -> Trainer:
    model = task.blueprint.build(task.seed)
    if task.start:
        model.load_state_dict(load_weights(task.start))
    model.to(hardware.device)
    return Trainer(model, *task.pairs(), task.settings, task.seed, hardware.dtype)


def _count_left_out(trainer: Trainer, name: str) -> int:
    assert isinstance(trainer.model, Student)
    count = int((~trainer.model.can_learn(trainer.source, trainer.target)).sum())
    if count == len(trainer.source):
        raise TeachselError("Every target is too long for ctc. Raise student.upsampling.")
    if count:
        events.warn(f"{name}: {count:,} pairs are too long for student.upsampling, and left out.")
    return count


def _save(trainer: Trainer, task: Task, folder: Path, **facts: float) -> None:
    training = {"step": trainer.step, "tokens": trainer.tokens, "seconds": trainer.seconds}
    task.blueprint.save(folder, trainer.optimizer.weights(), **training, **facts)
