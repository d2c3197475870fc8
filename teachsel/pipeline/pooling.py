"""Several checkpoints' n-best lists, decoded and scored once, shard by shard."""

from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from teachsel.analysis.aligned import training_sample
from teachsel.analysis.alignment import WordAligner
from teachsel.analysis.reordering import fuzzy_reordering_score, permutation
from teachsel.corpus.dataset import Dataset
from teachsel.engines.jobs import Job
from teachsel.engines.scoring import score
from teachsel.engines.shards import SHARD_LINES, Shard, ShardedText
from teachsel.engines.translator import Translator
from teachsel.errors import TeachselError
from teachsel.formats.line_file import LineFile
from teachsel.formats.text import write_lines
from teachsel.formats.token_arrays import Sentences
from teachsel.pipeline.distillation import write_corpus
from teachsel.pipeline.experiment import Experiment
from teachsel.pipeline.locating import checkpoint
from teachsel.selection.pool import UNLISTED, Table
from teachsel.store.files import building, checked
from teachsel.store.records import Method

_TEXTS, _TABLE, _SCORES = "translations", "table.npz", "scores.npy"
# A shard of a pool is several times the work of a plain one, so a small text is cut finer.
_SHARDS_WANTED, _LEAST_SHARD_LINES = 8, 2000


class Pool:
    def __init__(
        self, experiment: Experiment, folder: Path, steps: list[int], sources: Sequence[str]
    ) -> None:
        self.experiment, self.folder, self.steps = experiment, folder, steps
        if not (folder / "sources").exists():
            with building(folder / "sources") as staging:
                write_lines(staging / "text", sources)
        size = min(max(-(-len(sources) // _SHARDS_WANTED), _LEAST_SHARD_LINES), SHARD_LINES)
        self.text = ShardedText(checked(folder / "sources/text"), size)

    def write(self, method: Method, corpus: Path) -> None:
        self._ensure_scores(method.judge)
        credit, cuts = np.zeros(len(method.steps)), []

        def translations() -> Iterator[str]:
            for shard in self.text.shards:
                folder = self.folder / shard.name
                table, student = Table.load(folder / _TABLE), None
                if method.judge:
                    student = np.load(checked(self._judged(shard, method.judge) / _SCORES))
                rows = table.pick(method, student)
                credit[:] += table.credit(method, rows)
                cuts.append(int(table.cut[rows].sum()))
                yield from LineFile.open(checked(folder / _TEXTS))[rows]

        targets = self.text.in_line_order(translations())
        shares = dict(zip(method.steps, (credit / (credit.sum() or 1)).tolist(), strict=True))
        facts = method.model_dump(include={"n_best", "weights", "judge"}, exclude_none=True)
        with building(corpus) as staging:
            write_corpus(self.experiment, staging, self.text, targets, sum(cuts), shares, facts)

    def _ensure_scores(self, judge: str | None) -> None:
        sent, lists, judgements = self.experiment.for_worker(), [], []
        student = self.experiment.run.path / "students" / (judge or "")
        for shard in self.text.shards:
            folder = self.folder / shard.name
            lists.append(Job(folder, partial(_gather, sent, self.steps, shard, folder)))
            if judge:
                out = self._judged(shard, judge)
                judgements.append(Job(out, partial(_judge, sent, student, shard, folder, out)))
        if judge and not student.exists():
            raise TeachselError(f"{student}, which judges the pool, is missing. Restore it.")
        self.experiment.workers.run("pool shards", lists)
        self.experiment.workers.run("judged shards", judgements)

    def _judged(self, shard: Shard, judge: str) -> Path:
        return self.folder / judge / shard.name


def _gather(experiment: Experiment, steps: list[int], shard: Shard, folder: Path) -> None:
    run, beam, lines = experiment.run, experiment.beam, shard.lines
    # For each sentence, its distinct translations and their ranks.
    found: list[dict[str, list[int]]] = [{} for _ in lines]
    cut = set()
    for column, step in enumerate(steps):
        translator = experiment.decoding_engine.translator(checkpoint(run, step))
        for known, listed in zip(found, translator.n_best(lines, beam, beam.size), strict=True):
            for rank, one in enumerate(listed):
                ranks = known.setdefault(one.text, [UNLISTED] * len(steps))
                ranks[column] = min(ranks[column], rank)
                if one.cut:
                    cut.add(one.text)
    texts = [text for known in found for text in known]
    sentences = np.repeat(np.arange(len(lines)), [len(known) for known in found])
    teacher = Translator.load(checkpoint(run), experiment.decoding_hardware)
    source, target = _encoded(teacher, lines, texts)
    table = Table(
        steps=np.array(steps),
        sentences=sentences,
        ranks=np.array([ranks for known in found for ranks in known.values()], np.int32),
        lengths=target.lengths,
        cut=np.array([text in cut for text in texts]),
        teacher=score(teacher.model, source, target, sentences),
        frs=_monotonicity(experiment.data.folder, source.take(sentences), target),
    )
    with building(folder) as staging:
        write_lines(staging / _TEXTS, texts)
        table.save(staging / _TABLE)


def _judge(experiment: Experiment, model: Path, shard: Shard, lists: Path, out: Path) -> None:
    student = Translator.load(model, experiment.decoding_hardware)
    pairs = _encoded(student, shard.lines, list(LineFile.open(checked(lists / _TEXTS))))
    scores = score(student.model, *pairs, Table.load(lists / _TABLE).sentences)
    with building(out) as staging:
        np.save(staging / _SCORES, scores)


def _encoded(model: Translator, lines: list[str], texts: list[str]) -> tuple[Sentences, Sentences]:
    """From text, as a student will read them: a beam may have split the words otherwise."""
    return model.vocabularies.encode("source", lines), model.vocabularies.encode("target", texts)


def _monotonicity(prepared: Path, source: Sentences, target: Sentences) -> np.ndarray:
    """FRS over subwords, which spares splitting every translation into words."""
    links = _subword_aligner(prepared.absolute()).align(source, target, "symmetric").to_lists()
    orders = map(permutation, links, source.lengths.tolist())
    return np.array([fuzzy_reordering_score(x) if len(x) > 1 else 1 for x in orders], np.float32)


@lru_cache(maxsize=1)
def _subword_aligner(prepared: Path) -> WordAligner:
    source, target = Dataset(prepared).pairs()
    sample = np.array(training_sample(range(len(source))))
    return WordAligner(source.take(sample), target.take(sample))
