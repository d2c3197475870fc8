"""A corpus or a model in another toolkit's format."""

from pathlib import Path

import numpy as np

from teachsel.corpus.binarized import SPLITS
from teachsel.corpus.dataset import Dataset
from teachsel.corpus.vocabularies import SIDES, Vocabularies
from teachsel.corpus.vocabulary import Dictionary, Vocabulary
from teachsel.engines.fairseq.checkpoint import write_checkpoint
from teachsel.engines.hardware import Hardware
from teachsel.engines.model_folder import Blueprint
from teachsel.engines.translator import Translator
from teachsel.errors import TeachselError
from teachsel.extras import require_extra
from teachsel.formats.data_bin import write_tokens
from teachsel.formats.text import StrPath, write_lines
from teachsel.formats.token_arrays import SPECIAL_TOKENS
from teachsel.pipeline.corpora import chosen_corpus
from teachsel.pipeline.experiment import Experiment
from teachsel.pipeline.exporting import exporting, replaceable_files
from teachsel.pipeline.locating import teacher_folder
from teachsel.pipeline.prepare import open_run
from teachsel.store.files import read_json
from teachsel.store.run_folder import DESCRIPTION, MANIFEST


def export_fairseq(
    run: StrPath, out: StrPath, *, step: int | None = None, device: str | None = None
) -> Path:
    """Write a run's distilled corpus as a data-bin, or a model folder as a checkpoint."""
    _refuse_model_folder(Path(out))
    if Path(run, DESCRIPTION).is_file():
        return _export_checkpoint(Path(run), Path(out))
    replaceable_files(Path(out))
    with open_run(run, {"device": device}) as experiment:
        corpus = chosen_corpus(experiment, step)
        with exporting(Path(out), **read_json(corpus / MANIFEST)) as folder:
            _write_data_bin(experiment, Dataset(corpus), folder)
    return Path(out)


def export_ctranslate2(model: StrPath, out: StrPath, *, step: int | None = None) -> Path:
    """Write a Transformer teacher and its tokeniser. A run stands for its best single teacher."""
    _refuse_model_folder(Path(out))
    require_extra("ctranslate2", "This export")
    from teachsel.engines.ctranslate2 import write_model

    teacher = Translator.load(teacher_folder(Path(model), step), Hardware.choose("cpu", "float32"))
    if (arch := teacher.blueprint.settings.arch) != "transformer":
        raise TeachselError(f"{model} is a {arch} model, and this export takes a transformer.")
    with exporting(Path(out), lowercase=teacher.vocabularies.lowercase) as folder:
        write_model(teacher, folder)
        _write_tokenizer(teacher.vocabularies, folder)
    return Path(out)


def _refuse_model_folder(out: Path) -> None:
    """An imported model has a manifest too, and would pass for an earlier export."""
    if (out / DESCRIPTION).exists():
        raise TeachselError(f"{out} holds a model. Give a new or empty folder.")


def _write_data_bin(experiment: Experiment, distilled: Dataset, folder: Path) -> None:
    """Only the training targets are the teacher's."""
    words, languages = experiment.data.vocabularies, experiment.languages
    for part, split in SPLITS.items():
        pairs = (distilled if part == "train" else experiment.data).pairs(part)
        for side, language, text in zip(SIDES, languages, pairs, strict=True):
            if len(text):
                prefix = folder / f"{split}.{'-'.join(languages)}.{language}"
                write_tokens(prefix, text, words.of(side).size)
    # --share-all-embeddings needs the two files to be equal, counts included.
    counts = [np.bincount(distilled.tokens(x).tokens, minlength=words.of(x).size) for x in SIDES]
    counts = [counts[0] + counts[1]] * 2 if words.joint else counts
    for side, language, count in zip(SIDES, languages, counts, strict=True):
        _write_dictionary(folder / f"dict.{language}.txt", words.of(side), count)
    _write_tokenizer(words, folder)


def _export_checkpoint(model: Path, out: Path) -> Path:
    blueprint = Blueprint.load(model)
    if (arch := blueprint.settings.arch) not in ("transformer", "vanilla"):
        raise TeachselError(f"{model} is a {arch} model; this export takes transformer or vanilla.")
    words = blueprint.vocabularies
    with exporting(out) as folder:
        write_checkpoint(model, folder / "model.pt")
        for side in SIDES:
            counts = np.ones(words.of(side).size, int)
            _write_dictionary(folder / f"dict.{side}.txt", words.of(side), counts)
        _write_tokenizer(words, folder)
    return out


def _write_dictionary(path: Path, vocabulary: Vocabulary, counts: np.ndarray) -> None:
    if isinstance(vocabulary, Dictionary):
        path.write_bytes(vocabulary.content)
    else:
        entries = list(zip(vocabulary.distinct_tokens, counts, strict=True))
        write_lines(path, (f"{token} {count}" for token, count in entries[len(SPECIAL_TOKENS) :]))


def _write_tokenizer(words: Vocabularies, folder: Path) -> None:
    for name, content in words.tokenizer_files().items():
        (folder / name).write_bytes(content)
