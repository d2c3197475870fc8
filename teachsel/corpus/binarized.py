"""A fairseq data-bin folder as a corpus: its languages, its dictionaries and its text."""

from collections.abc import Iterator
from itertools import chain, count, takewhile
from pathlib import Path

import numpy as np

from teachsel.corpus.reading import ParallelText
from teachsel.corpus.segmenters import BpeCodes, Pieces, Segmenter
from teachsel.corpus.vocabularies import SIDES, Side, Vocabularies
from teachsel.corpus.vocabulary import Dictionary
from teachsel.errors import TeachselError
from teachsel.formats.data_bin import read_dictionary, read_tokens
from teachsel.formats.line_file import LineFile
from teachsel.formats.segmented import Marker
from teachsel.formats.text import encode_lines, require_pairs
from teachsel.settings.schema import Corpus

SPLITS = {"train": "train", "dev": "valid", "test": "test"}
_LEAST_MARKED_SHARE = 0.02


def is_data_bin(path: Path) -> bool:
    return path.is_dir() and any(path.glob("dict.*.txt"))


def read_vocabularies(folder: Path, corpus: Corpus) -> Vocabularies:
    paths = [folder / f"dict.{language}.txt" for language in (corpus.source, corpus.target)]
    source, target = (Dictionary(encode_lines(read_dictionary(path))) for path in paths)
    segmenters = _segmenters(corpus)
    markers = [_marker(source), _marker(target)]
    for path, marker, segmenter in zip(paths, markers, segmenters or (), strict=False):
        if marker != segmenter.marker:
            raise TeachselError(
                f"The tokens of {path} lack the {segmenter.marker} marks that the given subword "
                "model makes. Give the one that the data-bin was made with."
            )
    target = source if source.content == target.content else target
    return Vocabularies(source, target, False, markers[0], markers[1], segmenters)


def _marker(dictionary: Dictionary) -> Marker | None:
    least = _LEAST_MARKED_SHARE * dictionary.size
    if sum(token.startswith("▁") for token in dictionary.tokens) > least:
        return "▁"
    return "@@" if sum(token.endswith("@@") for token in dictionary.tokens) > least else None


def _segmenters(corpus: Corpus) -> tuple[Segmenter, Segmenter] | None:
    found: list[Segmenter] = [BpeCodes.read(Path(path)) for path in corpus.bpe_codes]
    found += [Pieces.read(Path(path)) for path in corpus.sentencepiece]
    return (found[0], found[-1]) if found else None


def read_splits(folder: Path, corpus: Corpus, words: Vocabularies) -> dict[str, ParallelText]:
    """Those of "train", "dev" and "test" that the folder has."""
    source, target = corpus.source, corpus.target
    texts = {}
    for part, split in SPLITS.items():
        for pair in (f"{source}-{target}", f"{target}-{source}"):
            # fairseq goes on from train to train1, train2 and so on.
            shards = (folder / f"{split}{number or ''}.{pair}" for number in count())
            found = list(takewhile(lambda x: Path(f"{x}.{target}.idx").exists(), shards))
            if found and part not in texts:
                left, right = (
                    LineFile.of(chain.from_iterable(_lines(found, language, words, side, part)))
                    for side, language in zip(SIDES, (source, target), strict=True)
                )
                texts[part] = ParallelText(f"{found[0]}.*", left, right)
                names = [Path(f"{found[0]}.{language}.bin") for language in (source, target)]
                require_pairs(names, [left, right])
    return texts


def _lines(
    shards: list[Path], language: str | None, words: Vocabularies, side: Side, part: str
) -> Iterator[list[str]]:
    # As in fairseq's scoring, a model's <unk> must not match a reference's.
    unknown = "<<unk>>" if side == "target" and part != "train" else "<unk>"
    for shard in shards:
        text = read_tokens(Path(f"{shard}.{language}"), words.of(side).size)
        for block in text.in_blocks(np.arange(len(text))):
            yield [line.replace("<unk>", unknown) for line in words.of(side).decode(block)]
