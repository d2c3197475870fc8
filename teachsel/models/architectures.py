"""The table of architectures."""

from collections.abc import Callable
from typing import Any

from teachsel.models.base import Model, VocabularySizes
from teachsel.models.transformer import Transformer
from teachsel.models.vanilla import VanillaNAT

# Each builder takes the teacher's or the student's settings.
ARCHITECTURES: dict[str, Callable[[Any, VocabularySizes], Model]] = {
    "transformer": Transformer,
    "vanilla": lambda settings, sizes: VanillaNAT(settings, sizes, settings.copy_source),
}
