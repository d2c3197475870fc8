"""The fairseq engine: fairseq-train makes the weights, which become our model folders."""

import json
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from teachsel import events
from teachsel.corpus.dataset import Dataset
from teachsel.engines.engine import DevBleu, Task
from teachsel.engines.fairseq.checkpoint import Checkpoint, write_checkpoint
from teachsel.engines.fairseq.commands import find_command, run, write_data
from teachsel.engines.fairseq.generation import Generator
from teachsel.engines.fairseq.options import training_options
from teachsel.engines.hardware import Hardware
from teachsel.engines.model_folder import average_weights
from teachsel.engines.translator import Translator
from teachsel.errors import TeachselError
from teachsel.settings import schema
from teachsel.store.files import building
from teachsel.store.run_folder import saved_steps, step_name
from teachsel.training.schedule import averaging_interval, checkpoint_steps

_LAST = "checkpoint_last.pt"


@dataclass(frozen=True)
class FairseqEngine:
    hardware: Hardware
    settings: schema.Fairseq

    def translator(self, model: Path) -> Translator:
        native = Translator.load(model, self.hardware)
        return Generator(native.model, native.blueprint, model, self.settings, self.hardware)

    def train_teacher(self, task: Task, folder: Path) -> Iterator[int]:
        """fairseq saves at even intervals only, so it is run up to one checkpoint at a time."""
        assert isinstance(task.settings, schema.Teacher)
        work = folder / "fairseq"
        for step in checkpoint_steps(task.settings):
            if step not in saved_steps(folder):
                self._train(task, work, step, kept=1, flags=self.settings.teacher_flags)
                last = Checkpoint.read(work / _LAST)
                blueprint, weights = last.convert(task.blueprint.vocabularies, task.settings)
                with building(folder / step_name(step)) as staging:
                    blueprint.save(staging, weights, step=step, seconds=last.seconds)
                yield step
        shutil.rmtree(work, ignore_errors=True)

    def train_student(self, task: Task, folder: Path, dev_bleu: DevBleu) -> None:
        settings, words = task.settings, task.blueprint.vocabularies
        assert isinstance(settings, schema.Student)
        with building(folder) as staging:
            work = staging / "scratch"
            self._train(task, work, settings.steps, settings.average, self.settings.student_flags)
            saved = _readable_checkpoints(work)[-settings.average :]
            weights = average_weights(each.convert(words)[1] for each in saved)
            blueprint = saved[-1].convert(words, settings)[0]
            blueprint.save(staging, weights, step=settings.steps, seconds=saved[-1].seconds)
            score = dev_bleu(self.translator(staging))
        shutil.rmtree(folder / work.name)
        events.note(f"student {task.name}: dev BLEU {score:.1f} at the end")

    def _train(self, task: Task, work: Path, until: int, kept: int, flags: str) -> None:
        if not (work / "data").exists():
            with building(work / "data") as data:
                prepared = Dataset(task.prepared)
                write_data(data, "train", task.pairs(), prepared.vocabularies)
                # fairseq loads this even when it does not validate.
                write_data(data, "valid", prepared.pairs("dev"), prepared.vocabularies)
                if task.start:
                    write_checkpoint(task.start, data / "start.pt")
        if _resume_from_newest(work) == until:
            return
        options = training_options(task.blueprint) | {
            "seed": task.seed,
            "max_update": until,
            "save_dir": work,
            "finetune_from_model": task.start and work / "data/start.pt",
            "save_interval_updates": averaging_interval(task.settings),
            "keep_interval_updates": kept,
            "no_epoch_checkpoints": True,
            "disable_validation": True,
            "log_format": "json",
            "log_interval": 20,
        }
        command = find_command("fairseq-train", self.settings.environment)
        for line in run(command, work / "data", options, flags, self.hardware):
            if "| train_inner | {" in line:
                done = int(json.loads(line[line.index("{") :])["num_updates"])
                events.announce(events.Progress(task.name, done, task.settings.steps))
        if (reached := _resume_from_newest(work)) != until:
            raise TeachselError(
                f"fairseq-train ended at update {reached}, not {until}. Check its flags."
            )
        events.announce(events.Progress(task.name, until, task.settings.steps))


def _readable_checkpoints(folder: Path) -> list[Checkpoint]:
    """In step order. A kill may have cut a file short."""
    found = {}
    for path in sorted(folder.glob("checkpoint_*.pt")):
        try:
            checkpoint = Checkpoint.read(path)
        except TeachselError:
            path.unlink()
        else:
            found[checkpoint.step] = checkpoint
    return [found[step] for step in sorted(found)]


def _resume_from_newest(folder: Path) -> int:
    """Make it the one that fairseq resumes from, and return its step."""
    saved = _readable_checkpoints(folder)
    if saved and saved[-1].path.name != _LAST:
        shutil.copyfile(saved[-1].path, folder / _LAST)
    return saved[-1].step if saved else 0
