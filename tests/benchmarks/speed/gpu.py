"""Transformer-base on random sentences, within one process. Needs the transformers package."""

import time

import numpy as np
import torch
from timing import Timed, show
from torch import nn

from teachsel.decoding.beam import beam_search
from teachsel.engines.hardware import Hardware
from teachsel.formats.token_arrays import Sentences
from teachsel.models.base import VocabularySizes
from teachsel.models.transformer import Transformer
from teachsel.settings.schema import Teacher
from teachsel.training.trainer import Trainer

BASE = {"encoder_layers": 6, "decoder_layers": 6, "dim": 512, "ffn_dim": 2048, "heads": 8}
VOCABULARY, SENTENCES, LENGTHS, MATRIX = 32_000, 1024, (26, 33), 8192


def run(bench):
    device, shape = Hardware.choose().device, Teacher(**BASE)
    random = np.random.default_rng(0)
    lengths = random.integers(*LENGTHS, SENTENCES)
    text = Sentences.from_lists([random.integers(4, VOCABULARY, n) for n in lengths])
    padded = nn.utils.rnn.pad_sequence([torch.tensor(x) for x in text.to_lists()], True, 1).to(
        device
    )
    model = Transformer(shape, VocabularySizes(VOCABULARY, VOCABULARY, joint=True)).to(device)
    trainer = Trainer(model, text, text, shape, 1, torch.bfloat16)

    mine = _timed(lambda: trainer.update(np.arange(SENTENCES)), device)
    matrix = torch.ones(MATRIX, MATRIX, device=device, dtype=torch.bfloat16)
    peak = 2 * MATRIX**3 / _timed(lambda: matrix @ matrix, device).seconds
    share = 6 * len(trainer.optimizer.master) * len(text.tokens) / mine.seconds / peak
    peer = _timed(_stock_update(shape, padded), device)
    size = f"{len(text.tokens):,} tokens"
    show("Ten updates; `nn.Transformer`", size, mine, peer, f"{share:.0%} of the matrix rate")

    # Untrained models never end a sentence, so both search for the same number of steps.
    limits = np.full(SENTENCES, LENGTHS[1])
    mine = _timed(lambda: beam_search(model.eval(), text, limits, 4, 1.0, 1), device)
    show("Ten searches, beam 4; `generate`", size, mine, _timed(_generate(shape, padded), device))


def _timed(work, device):
    def repeat(times):
        for _ in range(times):
            work()
        torch.ones((), device=device).item()

    repeat(3)
    started = time.monotonic()
    repeat(10)
    memory = torch.cuda.max_memory_allocated() if device.type == "cuda" else 0
    return Timed(time.monotonic() - started, memory)


def _stock_update(shape, tokens):
    layers = shape.encoder_layers, shape.decoder_layers
    stacks = nn.Transformer(shape.dim, shape.heads, *layers, shape.ffn_dim, batch_first=True)
    model = nn.ModuleList([nn.Embedding(VOCABULARY, shape.dim), stacks]).to(tokens.device)
    adam = torch.optim.AdamW(model.parameters(), fused=True)
    causal = stacks.generate_square_subsequent_mask(tokens.shape[1], tokens.device)
    masks = {"src_key_padding_mask": tokens == 1, "memory_key_padding_mask": tokens == 1}

    def update():
        with torch.autocast(tokens.device.type, torch.bfloat16):
            states = stacks(
                model[0](tokens), model[0](tokens), tgt_mask=causal, tgt_is_causal=True, **masks
            )
            logits = (states @ model[0].weight.T).flatten(0, 1)
            loss = nn.functional.cross_entropy(
                logits, tokens.flatten(), ignore_index=1, label_smoothing=0.1
            )
        adam.zero_grad()
        loss.backward()
        adam.step()

    return update


def _generate(shape, tokens):
    from transformers import MarianConfig, MarianMTModel

    stack = {
        "layers": shape.encoder_layers,
        "attention_heads": shape.heads,
        "ffn_dim": shape.ffn_dim,
    }
    stacks = {f"{x}_{name}": value for x in ("encoder", "decoder") for name, value in stack.items()}
    config = MarianConfig(
        vocab_size=VOCABULARY, d_model=shape.dim, pad_token_id=1, decoder_start_token_id=2, **stacks
    )
    model = MarianMTModel(config).to(tokens.device, torch.bfloat16).eval()
    steps = {"min_new_tokens": LENGTHS[1], "max_new_tokens": LENGTHS[1] + 1}
    return lambda: model.generate(tokens, attention_mask=tokens != 1, num_beams=4, **steps)
