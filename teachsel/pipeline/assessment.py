"""Measure the run's student on dev: its typical faults, and its speed beside the teacher's."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from teachsel.analysis.faults import length_error, repeated_share
from teachsel.analysis.tokenizers import word_splitter
from teachsel.engines.translator import Translator
from teachsel.pipeline.experiment import Experiment
from teachsel.pipeline.students import reranker, student_translations
from teachsel.store.files import building, read_json
from teachsel.store.records import Assessment, Speed
from teachsel.store.run_folder import ASSESSMENT, DESCRIPTION

_SENTENCES_AT_BATCH_1, _SENTENCES_BATCHED = 20, 1000
Translate = Callable[[list[str]], object]


def make_run_student(experiment: Experiment, folder: Path) -> None:
    run = experiment.run
    run.set_student(folder)
    if not run.assessment:
        with building(run.assessed) as staging:
            _assess(experiment, folder).save(staging / ASSESSMENT)


def _assess(experiment: Experiment, folder: Path) -> Assessment:
    hardware, run = experiment.decoding_hardware, experiment.run
    student, sources = Translator.load(folder, hardware), experiment.data.lines("dev", "source")
    translate = partial(student_translations, experiment, student, reranker(experiment))
    lines, scorer = translate(sources), experiment.scorer("dev")
    ours, human = map(word_splitter(scorer.tokenizer), (lines, scorer.references))
    systems: dict[str, Translate] = {"student": translate}
    if run.final_step in run.checkpoints:
        teacher, beam = Translator.load(run.checkpoints[run.final_step], hardware), experiment.beam
        systems["teacher greedy"] = partial(teacher.translate, beam=replace(beam, size=1))
        systems[f"teacher beam {beam.size}"] = partial(teacher.translate, beam=beam)
    bleu = scorer.bleu(lines)
    return Assessment(
        arch=student.blueprint.settings.arch,
        dev_bleu=bleu.score,
        repeated_share=repeated_share(ours),
        reference_repeated_share=repeated_share(human),
        length_error=length_error(ours, human),
        length_ratio=bleu.length_ratio,
        pairs_left_out=read_json(folder / DESCRIPTION).get("pairs_left_out", 0),
        hardware=str(hardware),
        speeds={name: _speed(system, sources) for name, system in systems.items()},
    )


def _speed(translate: Translate, sources: list[str]) -> Speed:
    lines = list(dict.fromkeys(sources))[:_SENTENCES_BATCHED]

    def rate(batches: list[list[str]]) -> float:
        """The better of two tries, as the first pays for compiling each shape."""
        seconds = []
        for _ in range(2):
            started = time.perf_counter()
            for batch in batches:
                translate(batch)
            seconds.append(time.perf_counter() - started)
        return sum(map(len, batches)) / min(seconds)

    singles = [[line] for line in lines[:_SENTENCES_AT_BATCH_1]]
    return Speed(batch_1=rate(singles), batched=rate([lines]))
