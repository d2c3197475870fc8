"""A CTC student (Libovický and Helcl 2018): a longer output, whose repeats and blanks collapse."""

from dataclasses import replace

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from teachsel.formats.token_arrays import BOS, PAD, Sentences, offsets_of
from teachsel.models.base import Candidates
from teachsel.models.operations import NO_TARGET, projected_loss
from teachsel.models.packing import Packed, moved
from teachsel.models.parallel import ParallelStudent, Reading

# No target holds a start symbol, so it is free to be the blank.
BLANK = BOS


class CTC(ParallelStudent):
    def can_learn(self, source: Sentences, target: Sentences) -> np.ndarray:
        """A token that repeats the one before needs a blank between them."""
        marked = target.starting_with(BLANK)
        repeats = np.append(False, marked.tokens[1:] == marked.tokens[:-1])
        needed = target.lengths + np.add.reduceat(repeats, marked.offsets[:-1], dtype=np.int64)
        return needed <= self._frames(source)

    def loss(self, source: Sentences, target: Sentences, smoothing: float) -> Tensor:
        """A path's probability is its logits less each frame's normaliser, which all paths share.

        So the sum over paths needs only the logits of the blank and of the sentence's own tokens.
        """
        usable = np.flatnonzero(self.can_learn(source, target))
        if not len(usable):
            return self.output_weight.sum() * 0
        source, gold = source.take(usable), self.pack(target.take(usable).starting_with(BLANK))
        reading, frames, words = self._begin(source)
        if self.settings.glancing:
            words = self._glance(reading, frames, words, gold)
        decoded = self.decode(reading, frames, words)
        counted = torch.where(frames.tokens == PAD, PAD, NO_TARGET)
        normalisers = projected_loss(decoded, self.output_weight, counted, smoothing)
        paths = _sum_over_paths(self._own_logits(decoded, frames, gold), frames, gold)
        return normalisers - (1 - smoothing) * paths.sum()

    def scores(self, source: Sentences, target: Sentences, owners: np.ndarray) -> Tensor:
        """Minus infinity for a target that is too long."""
        reading, frames, words = self._begin(source)
        decoded, gold = self.decode(reading, frames, words), self.pack(target.starting_with(BLANK))
        normalisers, picked = frames.sums(self.normalisers(decoded)), moved(owners, self.device)
        frames = replace(frames, layout=frames.layout.take(picked))
        paths = _sum_over_paths(self._own_logits(decoded, frames, gold), frames, gold)
        return (paths - normalisers[picked]) / gold.layout.lengths

    def generate(self, source: Sentences, lengths: int) -> Candidates:
        counts = self._frames(source)
        starts = offsets_of(counts)[:-1]
        predicted = self.predict(self.decode(*self._begin(source)))
        tokens, scores = (x[: counts.sum()].cpu().numpy() for x in predicted)
        kept = np.append(True, tokens[1:] != tokens[:-1])
        kept[starts] = True
        kept &= tokens != BLANK
        text = Sentences(tokens[kept], offsets_of(np.add.reduceat(kept, starts, dtype=np.int64)))
        return [(text, np.add.reduceat(scores, starts) / counts)]

    def _frames(self, source: Sentences) -> np.ndarray:
        return self.settings.upsampling * (source.lengths + 2)

    def _begin(self, source: Sentences) -> tuple[Reading, Packed, Tensor]:
        reading, frames = self.read(source), self.blank(self._frames(source) - 2)
        return reading, frames, self.blank_words(reading, frames)

    def _own_logits(self, decoded: Tensor, frames: Packed, gold: Packed) -> Tensor:
        """[sentence, frame, place in `gold`]; place 0 is the blank."""
        weights = F.embedding(gold.padded(gold.tokens), self.output_weight).float()
        return F.embedding(frames.layout.rows, decoded).float() @ weights.mT

    def _glance(self, source: Reading, frames: Packed, words: Tensor, gold: Packed) -> Tensor:
        """Show tokens of the best path, the more the further a first pass is from it."""
        with self.glancing():
            decoded = self.decode(source, frames, words)
            path = best_path(self._own_logits(decoded, frames, gold), frames, gold)
            path = path[frames.sentences, frames.positions]
            mistakes = frames.sums(self.predict(decoded)[0] != path)
            chance = self.glancing_share * mistakes / frames.layout.lengths
            shown = torch.rand(len(path), device=path.device) < chance[frames.sentences]
        return self.reveal(words, path, shown)


def _sum_over_paths(logits: Tensor, frames: Packed, gold: Packed) -> Tensor:
    """log Σ exp of the paths' logits, for each sentence."""
    tokens = gold.padded(gold.tokens)
    # Equal tokens must be one class, so each takes the place where it first occurs.
    classes = (tokens[:, 1:, None] == tokens[:, None]).byte().argmax(-1)
    lengths = frames.layout.lengths, gold.layout.lengths - 1
    loss = F.ctc_loss(logits.log_softmax(-1).transpose(0, 1), classes, *lengths, reduction="none")
    return (logits.logsumexp(-1) * frames.layout.mask).sum(1) - loss


def best_path(logits: Tensor, frames: Packed, gold: Packed) -> Tensor:
    """Each frame's token on the likeliest path, as [sentence, frame], by Viterbi's algorithm."""
    states = torch.arange(2 * logits.shape[2] - 1, device=logits.device)
    places = (states + 1) // 2 * (states % 2)
    tokens, emissions = gold.padded(gold.tokens)[:, places], logits[..., places]
    no_skip = tokens == F.pad(tokens, (2, 0))[:, :-2]
    scores, moves = torch.full_like(emissions[:, 0], -torch.inf), []
    scores[:, 0] = 0
    for frame in range(logits.shape[1]):
        earlier = F.pad(scores, (2, 0), value=-torch.inf)
        ways = [scores, earlier[:, 1:-1], earlier[:, :-2].masked_fill(no_skip, -torch.inf)]
        best, move = torch.stack(ways).max(0)
        going_on = (frame < frames.layout.lengths)[:, None]
        scores = torch.where(going_on, best + emissions[:, frame], scores)
        moves.append(move * going_on)
    last = 2 * (gold.layout.lengths[:, None] - 1)
    ends = torch.cat([last, (last - 1).clamp(min=0)], dim=1)
    path = [ends.gather(1, scores.gather(1, ends).argmax(1, keepdim=True))]
    for move in reversed(moves[1:]):
        path.append(path[-1] - move.gather(1, path[-1]))
    return tokens.gather(1, torch.cat(path[::-1], dim=1))
