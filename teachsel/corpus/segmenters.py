"""The user's own subword models, which turn text into the tokens of a fairseq dictionary."""

import io
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import sentencepiece

from teachsel.errors import TeachselError
from teachsel.formats.segmented import Marker, is_segmented
from teachsel.formats.text import encode_lines, read_lines, split_words

_VERSION = re.compile(r"#version: 0\.[12]")


class Segmenter(ABC):
    suffix: str
    marker: Marker

    def __init__(self, content: bytes) -> None:
        self.content = content

    def segment(self, lines: Sequence[str]) -> list[str]:
        """A line that is segmented already stays as it is."""
        return [x if is_segmented(x, self.marker) else " ".join(self._split(x)) for x in lines]

    @abstractmethod
    def _split(self, line: str) -> list[str]: ...


class BpeCodes(Segmenter):
    suffix, marker = ".codes", "@@"

    def __init__(self, content: bytes) -> None:
        from subword_nmt.apply_bpe import BPE  # slow to import, and seldom needed

        super().__init__(content)
        self._bpe = BPE(io.StringIO(content.decode()))

    @classmethod
    def read(cls, path: Path) -> Self:
        lines = "\n".join(line.strip(" ") for line in read_lines(path)).rstrip("\n").split("\n")
        for number, line in enumerate(lines, 1):
            is_header = number == 1 and line.startswith("#version") and len(lines) > 1
            if not (_VERSION.fullmatch(line) if is_header else _is_merge(line)):
                raise TeachselError(
                    f"{path}, line {number}: not two units to merge. Give subword-nmt's codes."
                )
        return cls(encode_lines(lines))

    def _split(self, line: str) -> list[str]:
        return self._bpe.segment_tokens(split_words(line))


def _is_merge(line: str) -> bool:
    return line.count(" ") == 1 and not line.startswith("#version")


class Pieces(Segmenter):
    suffix, marker = ".model", "▁"

    def __init__(self, content: bytes) -> None:
        super().__init__(content)
        self._processor = sentencepiece.SentencePieceProcessor()
        self._processor.load_from_serialized_proto(content)

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            return cls(path.read_bytes())
        except RuntimeError:
            raise TeachselError(f"{path} is not a sentencepiece model. Give the .model.") from None

    def _split(self, line: str) -> list[str]:
        return self._processor.encode(line, out_type=str)
