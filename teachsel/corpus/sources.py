"""Get the corpus that the settings describe: from files, by download, or generated."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path

from teachsel import events
from teachsel.corpus import binarized, synthetic
from teachsel.corpus.pairing import check_pairing
from teachsel.corpus.reading import ParallelText, read_corpus
from teachsel.corpus.vocabularies import SIDES, Vocabularies
from teachsel.errors import TeachselError
from teachsel.formats.segmented import find_marker
from teachsel.formats.token_arrays import UNK
from teachsel.settings.schema import Corpus
from teachsel.store.files import make_key

_UNKNOWN_SAMPLE, _MOST_UNKNOWN_SHARE = 1000, 0.1


@dataclass(frozen=True)
class Inputs:
    """`evaluation` has "dev", "test" and "held-out" if given. A data-bin brings vocabularies."""

    train: ParallelText
    evaluation: dict[str, ParallelText]
    extra: list[ParallelText] = field(default_factory=list)
    vocabularies: Vocabularies | None = None

    def texts(self) -> dict[str, ParallelText]:
        extra = {f"extra {number}": text for number, text in enumerate(self.extra, 1)}
        return {"train": self.train, **self.evaluation, **extra}

    def digests(self) -> dict[str, str]:
        digests = {part: text.digest() for part, text in self.texts().items()}
        if words := self.vocabularies:
            parts = (words.source, words.target, *(words.segmenters or ()))
            content = b"\0".join(part.content for part in parts)
            digests["dictionary"] = hashlib.sha256(content).hexdigest()
        return digests


def load_inputs(corpus: Corpus) -> Inputs:
    if not (corpus.train or corpus.synthetic_pairs):
        raise TeachselError("No corpus given. Name one, or try --recipe demo.")
    source, target = corpus.source, corpus.target
    if not (source and target) or source == target:
        raise TeachselError("Name two different languages, as in -s en -t de.")
    folder = _download(corpus.url, corpus.sha256) if corpus.url else Path()

    def read(path: str) -> ParallelText:
        return read_corpus(folder / path, source, target, corpus.columns)

    texts, words = {}, None
    if corpus.synthetic_pairs:
        texts = synthetic.generate(corpus.synthetic_pairs)
    elif binarized.is_data_bin(train := folder / str(corpus.train)):
        words = binarized.read_vocabularies(train, corpus)
        texts = binarized.read_splits(train, corpus, words)
        if "train" not in texts:
            raise TeachselError(f"{train} has no train.{source}-{target}.{target}.idx. Check it.")
    elif corpus.bpe_codes or corpus.sentencepiece:
        raise TeachselError("Your own subword model needs a data-bin. Or give segmented text.")
    else:
        texts["train"] = read(str(corpus.train))
    given = {"dev": corpus.dev, "test": corpus.test, "held-out": corpus.held_out}
    texts |= {part: read(path) for part, path in given.items() if path}
    inputs = Inputs(texts.pop("train"), texts, list(map(read, corpus.extra)), words)
    _check(inputs, corpus)
    return inputs


def _check(inputs: Inputs, corpus: Corpus) -> None:
    for text in inputs.texts().values():
        if corpus.check_pairing:
            check_pairing(text)
        if inputs.vocabularies:
            _check_known(text, inputs.vocabularies)
    dev, test = map(inputs.evaluation.get, ("dev", "test"))
    if dev and test and list(dev.source) == list(test.source):
        raise TeachselError(
            f"The test set ({test.name}) is the dev set, which makes the choice and so "
            "cannot judge it. Give another, or leave --test out to carve one."
        )
    for text in inputs.extra if not inputs.vocabularies else ():
        if find_marker(text.target) != find_marker(inputs.train.target):
            raise TeachselError(f"{text.name}: segmented otherwise than the training corpus.")


def _check_known(text: ParallelText, words: Vocabularies) -> None:
    for side in SIDES:
        lines = [
            line.replace("<<unk>>", "").replace("<unk>", "")
            for line in getattr(text, side)[:_UNKNOWN_SAMPLE]
        ]
        unknown = words.encode(side, lines).tokens == UNK
        if unknown.sum() > _MOST_UNKNOWN_SHARE * len(unknown):
            raise TeachselError(
                f"{text.name}: {unknown.mean():.0%} of the {side} tokens are unknown. "
                "Segment it as the data-bin was, or set corpus.bpe_codes or corpus.sentencepiece."
            )


def _download(url: str, checksums: dict[str, str]) -> Path:
    import pooch  # slow to import, and seldom needed

    pooch.get_logger().setLevel("WARNING")
    cache = pooch.create(
        pooch.os_cache("teachsel") / make_key("corpus", 1, checksums), url, registry=checksums
    )
    for name in checksums:
        if Path(name).name != name:
            raise TeachselError(f"corpus.sha256 lists {name!r}. Give file names without folders.")
        if not (cache.abspath / name).exists():
            events.note(f"Downloading {cache.get_url(name)}")
        try:
            cache.fetch(name)
        except (OSError, ValueError) as error:
            problem = "its checksum differs" if "SHA256" in str(error) else type(error).__name__
            raise TeachselError(
                f"Cannot download {cache.get_url(name)} ({problem}). Try again, or get the corpus "
                "yourself and give its path beside the recipe."
            ) from None
    return Path(cache.abspath)
