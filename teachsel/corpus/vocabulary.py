"""Text to token ids and back, by a sentencepiece model or by a list of the text's own tokens."""

import hashlib
import io
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Self

import sentencepiece

from teachsel.cores import cores
from teachsel.formats.data_bin import token_of
from teachsel.formats.text import decode_lines, encode_lines, split_words
from teachsel.formats.token_arrays import BOS, EOS, PAD, SPECIAL_TOKENS, UNK, Sentences

_MOST_TRAINING_LINES = 1_000_000
_BYTE_PIECES = 256
_LEAST_LINES_FOR_THREADS = 100


class Vocabulary(ABC):
    suffix: str
    tokens: list[str]

    def __init__(self, content: bytes) -> None:
        self.content = content

    @property
    def size(self) -> int:
        return len(self.tokens)

    @property
    def distinct_tokens(self) -> list[str]:
        """For other toolkits: a word that spells a special token gains a backslash."""
        spelt: dict[str, None] = {}
        for token in self.tokens:
            token = token.replace("\r", "\\r")
            while token in spelt:
                token = f"\\{token}"
            spelt[token] = None
        return list(spelt)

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
        self.tokens = self.processor.id_to_piece(list(range(len(self.processor))))

    @classmethod
    def learn(cls, text: Iterable[str], count: int, size: int, algorithm: str) -> Self:
        """From `count` lines, or an even sample of them."""
        lines = list(islice(text, 0, None, 1 + count // _MOST_TRAINING_LINES))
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
        if len(lines) < _LEAST_LINES_FOR_THREADS:
            return Sentences.from_lists([self.processor.encode(line) for line in lines])
        return Sentences.from_lists(self.processor.encode(list(lines), num_threads=cores()))

    def decode(self, sentences: Sentences) -> list[str]:
        lines = map(self.processor.decode, sentences.to_lists())
        # Byte pieces can spell a line break, which would shift every later line.
        return [line.replace("\n", " ").replace("\r", " ").replace("\0", " ") for line in lines]


class TokenList(Vocabulary):
    suffix = ".txt"

    def __init__(self, content: bytes) -> None:
        super().__init__(content)
        tokens = list(map(self._token, decode_lines(content)))
        # The special tokens have no entry, so a literal "<s>" is an ordinary word.
        self.ids = {token: i for i, token in enumerate(tokens, len(SPECIAL_TOKENS))}
        self.tokens = [*SPECIAL_TOKENS, *tokens]

    @staticmethod
    def _token(line: str) -> str:
        return line

    @classmethod
    def learn(cls, lines: Iterable[str]) -> Self:
        counts = Counter(token for line in lines for token in split_words(line))
        return cls(encode_lines(token for token, _ in counts.most_common()))

    def encode(self, lines: Sequence[str]) -> Sentences:
        return Sentences.from_lists(
            [[self.ids.get(token, UNK) for token in split_words(line)] for line in lines]
        )

    def decode(self, sentences: Sentences) -> list[str]:
        spelt = self.tokens
        return [" ".join([spelt[i] for i in ids if i >= UNK]) for ids in sentences.to_lists()]


class Dictionary(TokenList):
    """A fairseq dictionary, with its counts."""

    suffix = ".dict"
    _token = staticmethod(token_of)
