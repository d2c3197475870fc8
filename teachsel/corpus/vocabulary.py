"""Text to token ids and back, by a sentencepiece model or by a list of the text's own tokens."""

import hashlib
import io
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import sentencepiece

from teachsel.errors import TeachselError
from teachsel.formats.segmented import Marker, find_marker
from teachsel.formats.text import encode_lines, split_words
from teachsel.formats.token_arrays import BOS, EOS, PAD, SPECIAL_TOKENS, UNK, Sentences
from teachsel.settings.schema import Data
from teachsel.store.files import read_json, write_json

_MOST_TRAINING_LINES = 1_000_000
_BYTE_PIECES = 256


class Vocabulary(ABC):
    suffix: str
    size: int

    def __init__(self, content: bytes) -> None:
        self.content = content

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.content).hexdigest()

    @abstractmethod
    def encode(self, lines: Sequence[str]) -> Sentences: ...

    @abstractmethod
    def decode(self, sentences: Sentences) -> list[str]: ...


class Subwords(Vocabulary):
    suffix = ".model"

    def __init__(self, content: bytes) -> None:
        super().__init__(content)
        self.processor = sentencepiece.SentencePieceProcessor(model_proto=content)
        self.size = len(self.processor)

    @classmethod
    def learn(cls, lines: Sequence[str], size: int, algorithm: str) -> Self:
        lines = lines[:: 1 + len(lines) // _MOST_TRAINING_LINES]
        smallest = len(set().union(*lines) | {" "}) + _BYTE_PIECES + len(SPECIAL_TOKENS)
        model = io.BytesIO()
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(lines),
            model_writer=model,
            model_type=algorithm,
            vocab_size=max(size, smallest),
            hard_vocab_limit=False,
            # These three make decoding give back the text that was encoded.
            normalization_rule_name="identity",
            character_coverage=1.0,
            byte_fallback=True,
            bos_id=BOS,
            pad_id=PAD,
            eos_id=EOS,
            unk_id=UNK,
            unk_surface=" <unk>",
            minloglevel=2,
        )
        return cls(model.getvalue())

    def encode(self, lines: Sequence[str]) -> Sentences:
        return Sentences.from_lists(self.processor.encode(list(lines)))

    def decode(self, sentences: Sentences) -> list[str]:
        lines = (self.processor.decode(sentences[i].tolist()) for i in range(len(sentences)))
        # Byte pieces can spell a line break, which would shift every later line.
        return [line.replace("\n", " ").replace("\r", " ").replace("\0", " ") for line in lines]


class TokenList(Vocabulary):
    suffix = ".txt"

    def __init__(self, content: bytes) -> None:
        super().__init__(content)
        tokens = content.decode().split("\n")[:-1]
        # The special tokens have no entry, so a literal "<s>" is an ordinary word.
        self.ids = {token: i for i, token in enumerate(tokens, len(SPECIAL_TOKENS))}
        self.tokens = [*SPECIAL_TOKENS, *tokens]
        self.size = len(self.tokens)

    @classmethod
    def learn(cls, lines: Sequence[str]) -> Self:
        counts = Counter(token for line in lines for token in split_words(line))
        return cls(encode_lines(token for token, _ in counts.most_common()))

    def encode(self, lines: Sequence[str]) -> Sentences:
        return Sentences.from_lists(
            [[self.ids.get(token, UNK) for token in split_words(line)] for line in lines]
        )

    def decode(self, sentences: Sentences) -> list[str]:
        return [
            " ".join(self.tokens[token] for token in sentences[i].tolist() if token >= UNK)
            for i in range(len(sentences))
        ]


@dataclass(frozen=True)
class Vocabularies:
    """Both sides' vocabularies, and the marker of each side that came already segmented."""

    source: Vocabulary
    target: Vocabulary
    lowercase: bool
    source_marker: Marker | None
    target_marker: Marker | None

    @property
    def joint(self) -> bool:
        return self.source is self.target

    def cased(self, lines: Sequence[str]) -> Sequence[str]:
        return [line.lower() for line in lines] if self.lowercase else lines

    def encode_source(self, lines: Sequence[str]) -> Sentences:
        return self.source.encode(self.cased(lines))

    def encode_target(self, lines: Sequence[str]) -> Sentences:
        return self.target.encode(self.cased(lines))

    @classmethod
    def learn(cls, source: Sequence[str], target: Sequence[str], settings: Data) -> Self:
        markers = find_marker(source), find_marker(target)
        if settings.subwords not in ("auto", "none") and any(markers):
            raise TeachselError("The corpus is already segmented. Leave data.subwords at auto.")

        def learn_from(lines: Sequence[str], marker: Marker | None) -> Vocabulary:
            lines = [line.lower() for line in lines] if settings.lowercase else lines
            if marker or settings.subwords == "none":
                return TokenList.learn(lines)
            algorithm = "bpe" if settings.subwords == "auto" else settings.subwords
            return Subwords.learn(lines, settings.vocabulary_size, algorithm)

        if settings.joint_vocabulary and bool(markers[0]) == bool(markers[1]):
            both = learn_from([*source, *target], markers[0])
            return cls(both, both, settings.lowercase, *markers)
        sides = learn_from(source, markers[0]), learn_from(target, markers[1])
        return cls(*sides, settings.lowercase, *markers)

    def save(self, folder: Path) -> None:
        description: dict[str, object] = {"lowercase": self.lowercase}
        for side, vocabulary, marker in (
            ("source", self.source, self.source_marker),
            ("target", self.target, self.target_marker),
        ):
            name = f"vocabulary.{'joint' if self.joint else side}{vocabulary.suffix}"
            (folder / name).write_bytes(vocabulary.content)
            description[side] = {"file": name, "sha256": vocabulary.digest, "marker": marker}
        write_json(folder / "vocabulary.json", description)

    @classmethod
    def load(cls, folder: Path) -> Self:
        description = read_json(folder / "vocabulary.json")
        source, target = description["source"], description["target"]
        loaded = {
            side["file"]: _load(folder / side["file"], side["sha256"]) for side in (source, target)
        }
        sides = loaded[source["file"]], loaded[target["file"]]
        return cls(*sides, description["lowercase"], source["marker"], target["marker"])


def _load(path: Path, digest: str) -> Vocabulary:
    content = path.read_bytes()
    if hashlib.sha256(content).hexdigest() != digest:
        raise TeachselError(f"{path} is not the vocabulary that was saved here. Restore it.")
    return Subwords(content) if path.suffix == Subwords.suffix else TokenList(content)
