"""The autoregressive Transformer."""

import torch
from torch import Tensor

from teachsel.formats.token_arrays import EOS, Sentences
from teachsel.models.base import Decoding, Teacher, VocabularySizes
from teachsel.models.cache import CachedDecoding
from teachsel.models.layers import Memory, Stack
from teachsel.models.packing import Layout
from teachsel.settings.schema import Shape


class Transformer(Teacher):
    def __init__(self, shape: Shape, sizes: VocabularySizes) -> None:
        super().__init__(shape, sizes)
        self.encoder = Stack(shape, shape.encoder_layers, reads_source=False)
        self.decoder = Stack(shape, shape.decoder_layers, reads_source=True)

    def forward(self, source: Sentences, target: Sentences) -> Tensor:
        prefix = self.pack(target.starting_with(EOS))
        x = self.decoder.place(self.target_embedding(prefix.tokens), prefix)
        return self.decoder(x, prefix.layout, self._read(source), causal=True)

    def start(self, source: Sentences) -> Decoding:
        memories = self._read(source)
        layout = memories[0].layout
        nothing = Layout(layout.rows[:, :0], torch.zeros_like(layout.lengths))
        past = [Memory(memory.keys_values[:0], nothing) for memory in memories]
        return CachedDecoding(self.decoder, self.target_embedding, past, memories)

    def _read(self, source: Sentences) -> list[Memory]:
        packed = self.pack(source.ending_with(EOS))
        encoded = self.encoder(self.encoder.place(self.embed_source(packed), packed), packed.layout)
        return self.decoder.read(encoded, packed.layout)
