"""The table of architectures."""

from collections.abc import Callable
from typing import Any

from teachsel.models.base import Model, VocabularySizes
from teachsel.models.cmlm import CMLM
from teachsel.models.ctc import CTC
from teachsel.models.decoder_only import DecoderOnly
from teachsel.models.glat import GLAT
from teachsel.models.lstm import LSTM
from teachsel.models.lstm2d import LSTM2D
from teachsel.models.transformer import Transformer
from teachsel.models.vanilla import VanillaNAT

# Each takes the teacher's or the student's settings.
ARCHITECTURES: dict[str, Callable[[Any, VocabularySizes], Model]] = {
    "transformer": Transformer,
    "lstm": LSTM,
    "decoder-only": DecoderOnly,
    "lstm2d": LSTM2D,
    "vanilla": VanillaNAT,
    "glat": GLAT,
    "ctc": CTC,
    "cmlm": CMLM,
}
