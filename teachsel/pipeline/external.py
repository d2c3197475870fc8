"""Profile translations that another toolkit made, one file for each checkpoint."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from teachsel.analysis.aligned import FixedAligner, training_sample
from teachsel.analysis.alignment import check_word_counts
from teachsel.analysis.instruments import Instruments, Texts
from teachsel.analysis.own_lm import language_model_digest
from teachsel.analysis.quality import Scorer
from teachsel.analysis.tokenizers import choose_tokenizer
from teachsel.corpus.pairing import check_pairing
from teachsel.corpus.reading import ParallelText, read_corpus
from teachsel.errors import TeachselError
from teachsel.formats.line_file import LineFile
from teachsel.formats.segmented import join_if_segmented
from teachsel.formats.text import StrPath, lines_digest, read_lines, read_parallel, require_text
from teachsel.formats.translations import read_translations, step_of
from teachsel.formats.word_ids import WordIds
from teachsel.pipeline.keys import OWN_LM, stage_keys
from teachsel.pipeline.request import Options, changed_values
from teachsel.selection.shortlist import pick_from_profile
from teachsel.settings.merging import Values, build_settings
from teachsel.settings.schema import Settings
from teachsel.store.files import building
from teachsel.store.records import Search
from teachsel.store.run_folder import (
    SEARCH,
    RunFolder,
    RunInfo,
    check_usable,
    installed_versions,
    locked,
    step_name,
)

Lines = list[str]


def profile_translations(
    hypotheses: Sequence[StrPath],
    *,
    source: StrPath,
    reference: StrPath,
    out: StrPath,
    source_language: str | None = None,
    target_language: str | None = None,
    lm_text: StrPath | None = None,
    lm: Sequence[StrPath] | None = None,
    align_corpus: StrPath | None = None,
    overrides: Values | None = None,
) -> Path:
    """Profile the files and recommend one. The last number in each file's name is its step.

    `lm_text` trains the language models, unless `lm` names KenLM models. `align_corpus` adds to
    the aligner's training text.
    """
    path = Path(out)
    check_usable(path, "translations")
    sources, references = read_parallel(Path(source), Path(reference))
    require_text(references, reference)
    systems = _read_systems([Path(file) for file in hypotheses], len(sources))
    named: Options = {"source": source_language, "target": target_language, "lm": lm}
    values = changed_values(named | {"overrides": overrides or {}})
    settings = build_settings(values | {"teacher.steps": max(*systems, 1)})
    if settings.corpus.check_pairing:
        check_pairing(
            ParallelText(f"{source} and {reference}", LineFile.of(sources), LineFile.of(references))
        )
    texts = {"source": sources, "reference": references, "lm": []}
    texts |= {f"step {step}": lines for step, lines in systems.items()}
    if lm_text:
        texts["lm"] = read_lines(Path(lm_text))
        require_text(texts["lm"], lm_text)
    texts |= _read_align_corpus(align_corpus, settings)
    as_written = texts
    texts = {name: join_if_segmented(lines) for name, lines in texts.items()}
    for name, lines in texts.items():
        check_word_counts(np.array([line.count(" ") + 1 for line in lines]), f"The {name} text")
    inputs = {name: lines_digest(lines) for name, lines in texts.items()}
    if settings.analysis.lm:
        subwords = lines_digest(chain.from_iterable(as_written.values()))
        inputs[OWN_LM] = f"{language_model_digest(settings.analysis.lm)} {subwords}"
    with locked(path):
        run = RunFolder(path, RunInfo(
            kind="translations", recipe="none", precision="none", inputs=inputs,
            settings=settings.model_dump(mode="json"), versions=installed_versions(),
            stages=stage_keys(settings, inputs, "none"),
        ))  # fmt: skip
        run.save()
        with run.timing("profile"):
            _profile(run, settings, texts, as_written, list(systems))
        if not run.search:
            with building(run.result("search")) as staging:
                Search(trials=[], selected=pick_from_profile(run.profiles)).save(staging / SEARCH)
    return path


def _read_systems(paths: list[Path], count: int) -> dict[int, Lines]:
    by_step: dict[int, Path] = {}
    for path in paths:
        first = by_step.setdefault(step_of(path), path)
        if first is not path:
            raise TeachselError(
                f"{first} and {path} are both step {step_of(path)}, the last number in their "
                "names. Rename them."
            )
    if not by_step:
        raise TeachselError("Give one file of translations for each checkpoint.")
    return {step: read_translations(by_step[step], count) for step in sorted(by_step)}


def _read_align_corpus(path: StrPath | None, settings: Settings) -> dict[str, Lines]:
    corpus = settings.corpus
    if path is None:
        return {"align source": [], "align target": []}
    if not (corpus.source and corpus.target):
        raise TeachselError("--align-corpus needs the languages, as in -s en -t de.")
    text = read_corpus(Path(path), corpus.source, corpus.target, corpus.columns)
    return {"align source": list(text.source), "align target": list(text.target)}


def _profile(
    run: RunFolder,
    settings: Settings,
    texts: dict[str, Lines],
    as_written: dict[str, Lines],
    steps: list[int],
) -> None:
    sources, references = texts["source"], texts["reference"]
    tokenizers = (
        choose_tokenizer(settings.corpus.source or "", sources),
        choose_tokenizer(settings.corpus.target or "", references, settings.scoring.tokenizer),
    )
    # Every checkpoint's output joins in, so that the aligner knows the words of all of them.
    outputs = [references, *(texts[f"step {step}"] for step in steps)]
    pairs = dict.fromkeys(pair for lines in outputs for pair in zip(sources, lines, strict=True))
    aligner = FixedAligner(
        training_sample([source for source, _ in pairs] + texts["align source"]),
        training_sample([target for _, target in pairs] + texts["align target"]),
        tokenizers,
    )

    def lm_words(lines: Lines) -> list[Lines]:
        return aligner.target_words(
            [x.lower() for x in lines] if settings.data.lowercase else lines
        )

    lm_text = lm_words(texts["lm"])
    ids = WordIds(lm_text)

    def both_parts(name: str) -> Texts:
        return Texts(texts[name], texts[name], ids.encode(lm_words(texts[name])), as_written[name])

    scorer = Scorer(references, tokenizers[1], settings.data.lowercase)
    instruments = Instruments(
        settings,
        Texts(sources, sources),
        both_parts("reference"),
        scorer,
        aligner,
        ids.encode(lm_text),
    )
    instruments.ensure_reference(run)
    for step in steps:
        if not (run.result("profile") / step_name(step)).exists():
            instruments.publish(run, step, both_parts(f"step {step}"), {})
