"""Find a stretch where one side of a corpus is shifted against the other.

A sentence's length predicts its translation's. In a shifted stretch, a line's length is
predicted better by a line further up or down than by its own partner.
"""

from collections.abc import Sequence

import numpy as np

from teachsel.corpus.reading import ParallelText
from teachsel.errors import TeachselError

_NEAR_SHIFTS = (1, -1, 2, -2, 3, -3)
_ASSUMED_CORRELATION = 0.75
_MOST_EVIDENCE_PER_LINE = 2.0
# Noise and lists sorted by length give no evidence either way; this keeps them from adding up.
_DOUBT_PER_LINE = 0.15
_ENOUGH_EVIDENCE = 30.0


def check_pairing(text: ParallelText) -> None:
    found = find_shift(text.source, text.target)
    if found:
        start, shift = found
        raise TeachselError(
            f"{text.name}: from about line {start + text.first_line}, the translations seem to lie "
            f"{abs(shift)} line(s) {'below' if shift > 0 else 'above'} their sources. Look for a "
            "missing or split line there, or use --set corpus.check_pairing=false."
        )


def find_shift(source: Sequence[str], target: Sequence[str]) -> tuple[int, int] | None:
    """The index where source i starts to match target i + shift, and that shift."""
    left, right = _standard_lengths(source), _standard_lengths(target)
    # Cross-correlation finds a shift of any size.
    size = 2 * len(left)
    agreement = np.fft.irfft(np.fft.rfft(right, size) * np.fft.rfft(left, size).conj(), size)
    far_shift = (int(agreement[1:].argmax()) + 1 + len(left)) % size - len(left)
    unshifted = _misfit(left, right)
    stretches = []
    for shift in dict.fromkeys((*_NEAR_SHIFTS, far_shift)):
        evidence = unshifted - _misfit(left, np.roll(right, -shift))
        evidence = evidence.clip(-_MOST_EVIDENCE_PER_LINE, _MOST_EVIDENCE_PER_LINE)
        total = np.concatenate([[0], np.cumsum(evidence - _DOUBT_PER_LINE)])
        gained = total - np.minimum.accumulate(total)
        if gained.max() > _ENOUGH_EVIDENCE:
            end = int((gained > _ENOUGH_EVIDENCE).argmax())
            stretches.append((end, int(total[:end].argmin()), shift))
    if not stretches:
        return None
    _, start, shift = min(stretches)
    return max(0, start + min(shift, 0)), shift


def _standard_lengths(lines: Sequence[str]) -> np.ndarray:
    lengths = np.log1p(np.fromiter(map(len, lines), float))
    return (lengths - lengths.mean()) / (lengths.std() or 1)


def _misfit(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The negative log-likelihood of each pair under a bivariate normal, up to a constant."""
    rho = _ASSUMED_CORRELATION
    return (right - rho * left) ** 2 / (2 * (1 - rho**2)) - right**2 / 2
