"""The three stages of training (Voita, Sennrich and Titov 2021), read off the BLEU curve."""

from collections.abc import Sequence

NAMES = {1: "language modelling", 2: "learning to translate", 3: "refinement"}
_TRANSLATES_FROM, _REFINES_FROM = 0.25, 0.9
_LEAST_BLEU = 2.0


def find_stages(bleu: Sequence[float]) -> list[int]:
    """One stage for each checkpoint. Refinement takes a plateau, so at least two checkpoints."""
    best = max(bleu, default=0.0)

    def first_reaching(share: float) -> int:
        needed = max(share * best, _LEAST_BLEU)
        return next((i for i, score in enumerate(bleu) if score >= needed), len(bleu))

    second, third = first_reaching(_TRANSLATES_FROM), first_reaching(_REFINES_FROM)
    if third == len(bleu) - 1:
        third = len(bleu)
    return [1 + (i >= second) + (i >= third) for i in range(len(bleu))]
