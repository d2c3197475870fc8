"""Each architecture against its definition, written out plainly."""

from itertools import groupby, product

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from helpers import STUDENTS, TEACHERS, make_model, random_sentences, settings_for

from teachsel.decoding.beam import beam_search
from teachsel.decoding.length_beam import length_beam_search
from teachsel.formats.token_arrays import BOS, EOS, PAD, Sentences
from teachsel.models import ctc, lstm2d
from teachsel.models.base import Teacher
from teachsel.training.batches import batches
from teachsel.training.trainer import Trainer

SOURCE, TARGET = random_sentences([1, 6, 9, 3]), random_sentences([4, 1, 7, 3], seed=1)


def one(text, i):
    return text.take(np.array([i]))


def assert_same_values_and_gradients(model, ours, theirs):
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=1e-4)
    weights = torch.randn_like(ours)
    gradients = [
        torch.autograd.grad((x * weights).sum(), list(model.parameters()), materialize_grads=True)
        for x in (ours, theirs)
    ]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize(("arch", "changes"), TEACHERS + STUDENTS)
def test_every_model_learns_to_replace_each_word(arch, changes):
    source = random_sentences(np.random.default_rng(0).integers(1, 4, 1000), size=10)
    target = Sentences(source.tokens + 6, source.offsets)
    changes = {"dropout": 0, "encoder_layers": 1, "decoder_layers": 1, **changes}
    model = make_model(arch, size=16, **changes)
    schedule = {"steps": 250, "learning_rate": 1e-2, "decay": "linear"}
    shape = {name: value for name, value in changes.items() if name != "joint"}
    trainer = Trainer(model, source, target, settings_for(arch, **shape | schedule), 1, torch.float)
    for _, batch in zip(range(250), batches(source, target, 150, 1, seed=1), strict=False):
        trainer.update(batch)
    tried = random_sentences([1, 2, 3] * 20, seed=1, size=10)
    if isinstance(model.eval(), Teacher):
        found = beam_search(model, tried, tried.lengths + 3, 2, 1.0)
    else:
        found = length_beam_search(model, tried, 1)
    words = [[token for token in x[0].tokens if token not in (BOS, EOS)] for x in found]
    assert np.mean([x == list(tried[i] + 6) for i, x in enumerate(words)]) > 0.9


@pytest.mark.parametrize("encode_source", [True, False])
def test_lstm2d_by_diagonals_equals_a_double_loop(encode_source):
    model, states = make_model("lstm2d", encode_source=encode_source), []
    zeros = (torch.zeros(model.width),) * 2
    for n in range(len(SOURCE)):
        from_source, grid = model.source_gates(one(SOURCE, n))[0], {}
        for i, from_word in enumerate(model.word_gates(torch.tensor([EOS, *TARGET[n]]))):
            for j in range(len(SOURCE[n]) + 1):
                (s1, c1), (s2, c2) = grid.get((j - 1, i), zeros), grid.get((j, i - 1), zeros)
                gates = from_source[j] + from_word + model.from_states(torch.cat([s1, s2]))
                write, forget, show, _, blend = gates.sigmoid().chunk(5)
                cell = forget * (blend * c1 + (1 - blend) * c2) + write * gates.chunk(5)[3].tanh()
                grid[j, i] = show * cell.tanh(), cell
            states.append(grid[j, i][0])
    expected = model.project(torch.stack(states))
    assert_same_values_and_gradients(model, model(SOURCE, TARGET)[: len(expected)], expected)


def test_lstm2d_takes_one_step_for_each_diagonal():
    grid = lstm2d._Diagonals(SOURCE, TARGET, torch.device("cpu"))
    assert len(grid.sizes) == 9 + 7 - 1


def test_the_encoder_is_torchs_bidirectional_lstm():
    encoder = make_model("lstm").encoder
    theirs = torch.nn.LSTM(32, 32, bidirectional=True).requires_grad_(False)
    for ours, suffix in zip(encoder.directions, ("l0", "l0_reverse"), strict=True):
        parts = {"weight_ih": ours.from_word.weight, "weight_hh": ours.from_state.weight}
        parts |= {"bias_ih": ours.from_word.bias, "bias_hh": torch.zeros(128)}
        for name, value in parts.items():
            write, forget, show, candidate = value.detach().chunk(4)
            getattr(theirs, f"{name}_{suffix}").copy_(torch.cat([write, forget, candidate, show]))
    words = torch.randn(len(SOURCE.tokens), 32)
    expected = torch.cat([theirs(each)[0] for each in words.split(SOURCE.lengths.tolist())])
    torch.testing.assert_close(encoder(words, SOURCE)[: len(words)], expected)


def test_decoder_only_loss_covers_the_source_too():
    model = make_model("decoder-only")
    text = [*SOURCE[1], EOS, *TARGET[1]]
    states = model._states(model.pack(Sentences.from_lists([[BOS, *text]])))[: len(text) + 1]
    losses = F.cross_entropy(model.logits(states), torch.tensor([*text, EOS]), reduction="none")
    pair = one(SOURCE, 1), one(TARGET, 1)
    torch.testing.assert_close(model.loss(*pair, 0.0), losses.sum())
    torch.testing.assert_close(model.log_probabilities(*pair), -losses[len(SOURCE[1]) + 1 :])


def test_ctc_loss_equals_torchs_over_the_whole_vocabulary():
    model, target = make_model("ctc"), Sentences.from_lists([[5, 5, 6, 5], [7], [8, 9, 8], []])
    reading, frames, words = model._begin(SOURCE)
    log_probs = frames.padded(model.logits(model.decode(reading, frames, words))).log_softmax(-1)
    lengths = frames.layout.lengths, torch.tensor(target.lengths)
    gold = torch.tensor(target.tokens).long()
    paths = F.ctc_loss(log_probs.transpose(0, 1), gold, *lengths, blank=BOS, reduction="sum")
    uniform = -(log_probs.mean(-1) * frames.layout.mask).sum()
    assert_same_values_and_gradients(
        model, model.loss(SOURCE, target, 0.1), 0.9 * paths + 0.1 * uniform
    )


def test_ctc_leaves_out_pairs_that_no_path_spells():
    model, source = make_model("ctc"), Sentences.from_lists([[4]] * 4)
    target = Sentences.from_lists([[5, 6] * 3, [5, 6] * 4, [5, 5, 5, 6], [5] * 4])
    assert model.can_learn(source, target).tolist() == [True, False, True, False]
    usable = np.array([0, 2])
    expected = model.loss(source.take(usable), target.take(usable), 0.1)
    assert expected.isfinite()
    torch.testing.assert_close(model.loss(source, target, 0.1), expected)
    assert model.loss(one(source, 1), one(target, 1), 0.1) == 0


def test_the_best_ctc_path_is_the_best_of_all_paths():
    model, target = make_model("ctc"), Sentences.from_lists([[5, 5, 6], [6], [6, 5]])
    gold, frames = model.pack(target.starting_with(BOS)), model.blank(np.array([4, 1, 3]))
    for seed in range(5):
        logits = torch.randn(3, 6, 20, generator=torch.Generator().manual_seed(seed))
        own = logits.gather(2, gold.padded(gold.tokens)[:, None].expand(-1, 6, -1))
        found = ctc.best_path(own, frames, gold)
        for n, count in enumerate(frames.layout.lengths.tolist()):
            paths = [
                (logits[n, range(count), list(path)].sum().item(), list(path))
                for path in product([BOS, 5, 6], repeat=count)
                if [token for token, _ in groupby(path) if token != BOS] == list(target[n])
            ]
            assert found[n, :count].tolist() == max(paths)[1]


@pytest.mark.parametrize(("progress", "share"), [(0, 0.5), (1, 0.3)])
def test_glat_reveals_a_share_of_its_mistakes_under_the_same_dropout(progress, share):
    model = make_model("glat", dropout=0.3).train()
    model.progress = progress
    reading, gold = model.read(SOURCE), model.wrap(TARGET)
    words = model.blank_words(reading, model.blank(TARGET.lengths))
    passes = []
    model.decoder.register_forward_hook(lambda *call: passes.append(call[-1]))
    inputs, wanted = model.exercise(reading, gold, words)
    model.decode(reading, gold, words)
    assert torch.equal(*passes)
    wrong = model.logits(passes[0]).argmax(-1) != gold.tokens
    shown = (wanted == PAD) & (gold.tokens != PAD)
    mistakes, counts = ((gold.padded(x) & gold.layout.mask).sum(1) for x in (wrong, shown))
    assert counts.tolist() == [int(n * share) for n in mistakes.tolist()]
    assert torch.equal(inputs[shown], model.target_embedding(gold.tokens[shown]))
    assert torch.equal(inputs[~shown], words[~shown])


def test_mask_predict_masks_fewer_tokens_at_each_pass(monkeypatch):
    model, masked = make_model("cmlm", passes=4), []
    reveal = model.reveal
    monkeypatch.setattr(model, "reveal", lambda *x: masked.append(int((~x[2]).sum())) or reveal(*x))
    reading, blank = model.read(one(SOURCE, 1)), model.blank(np.array([10]))
    model.fill(reading, blank, model.blank_words(reading, blank))
    assert masked == [10, 7, 5, 2]
