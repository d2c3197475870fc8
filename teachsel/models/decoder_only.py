"""A left-to-right language model over the source, a delimiter and the target."""

import numpy as np
from torch import Tensor

from teachsel.errors import TeachselError
from teachsel.formats.token_arrays import BOS, EOS, Sentences
from teachsel.models.base import Decoding, Teacher, VocabularySizes
from teachsel.models.cache import CachedDecoding
from teachsel.models.layers import Memory, Remember, Stack
from teachsel.models.operations import projected_loss
from teachsel.models.packing import Packed, filled
from teachsel.settings.schema import Shape


class DecoderOnly(Teacher):
    """The delimiter is the end symbol, from which every teacher's decoding starts."""

    def __init__(self, shape: Shape, sizes: VocabularySizes) -> None:
        if not sizes.joint:
            raise TeachselError("A decoder-only teacher needs one vocabulary for both languages.")
        super().__init__(shape, sizes)
        self.source_embedding = None
        self.decoder = Stack(shape, shape.encoder_layers + shape.decoder_layers, reads_source=False)

    def loss(self, source: Sentences, target: Sentences, smoothing: float) -> Tensor:
        """Over the source's tokens too."""
        text = source.ending_with(EOS).followed_by(target)
        states = self._states(self.pack(text.starting_with(BOS)))
        gold = self.pack(text.ending_with(EOS)).tokens
        return projected_loss(states, self.output_weight, gold, smoothing)

    def forward(self, source: Sentences, target: Sentences) -> Tensor:
        prompt, prefix = source.starting_with(BOS), target.starting_with(EOS)
        rows = np.arange(len(prefix.tokens)) + np.repeat(prompt.offsets[1:], prefix.lengths)
        states = self._states(self.pack(prompt.followed_by(prefix)))
        return states.index_select(0, filled(rows, 0, self.device))

    def start(self, source: Sentences) -> Decoding:
        prompt, past = self.pack(source.starting_with(BOS)), []

        def remember(keys_values: Tensor) -> Memory:
            past.append(Memory(keys_values, prompt.layout))
            return past[-1]

        self._states(prompt, [remember] * len(self.decoder.layers))
        return CachedDecoding(self.decoder, self.target_embedding, past, [])

    def _states(self, text: Packed, caches: list[Remember] | None = None) -> Tensor:
        x = self.decoder.place(self.target_embedding(text.tokens), text)
        return self.decoder(x, text.layout, causal=True, caches=caches)
