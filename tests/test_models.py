import numpy as np
import pytest
import torch
import torch.nn.functional as F
from helpers import DEVICES, STUDENTS, TEACHERS, make_model, random_sentences

from teachsel.formats.token_arrays import PAD
from teachsel.models import operations
from teachsel.models.packing import Packed
from teachsel.models.parallel import copied_rows

SOURCE, TARGET = random_sentences([1, 9, 40, 3]), random_sentences([5, 1, 33, 3], seed=1)
MODELS = TEACHERS + STUDENTS


def loss_and_gradients(model):
    torch.manual_seed(0)
    loss = model.loss(SOURCE, TARGET, 0.1)
    gradients = torch.autograd.grad(loss, list(model.parameters()))
    return loss.item(), torch.cat([gradient.flatten() for gradient in gradients]).float().cpu()


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("arch", "changes"), MODELS)
def test_kernels_agree_with_the_torch_path_that_gpus_take(arch, changes, device, monkeypatch):
    # The same draws on every device, for the students that mask at random.
    draw = torch.rand
    monkeypatch.setattr(torch, "rand", lambda size, device: draw(size).to(device))
    model = make_model(arch, **changes)
    loss, gradients = loss_and_gradients(model)
    assert gradients.isfinite().all()
    monkeypatch.setattr(operations, "uses_kernels", lambda tensor: False)
    expected_loss, expected = loss_and_gradients(model.to(device))
    assert loss == pytest.approx(expected_loss, rel=1e-5)
    torch.testing.assert_close(gradients, expected, atol=2e-4, rtol=1e-3)


@pytest.mark.parametrize(("arch", "changes"), MODELS)
def test_bfloat16_gradients_point_the_same_way(arch, changes):
    model = make_model(arch, **changes)
    exact, rough = loss_and_gradients(model)[1], loss_and_gradients(model.bfloat16())[1]
    assert F.cosine_similarity(exact, rough, dim=0) > 0.995


@pytest.mark.parametrize(("arch", "changes"), MODELS)
def test_a_sentence_scores_the_same_alone_and_in_a_batch(arch, changes, monkeypatch):
    monkeypatch.setattr(torch, "rand", lambda size, device: torch.full((size,), 0.3))
    model = make_model(arch, **changes)
    alone = [model.loss(SOURCE.take(i), TARGET.take(i), 0.1).item() for i in np.arange(4)[:, None]]
    assert model.loss(SOURCE, TARGET, 0.1).item() == pytest.approx(sum(alone), rel=1e-5)


@pytest.mark.parametrize("kernels", [True, False])
def test_fused_loss_is_label_smoothed_cross_entropy(kernels, monkeypatch):
    monkeypatch.setattr(operations, "uses_kernels", lambda tensor: kernels)
    torch.manual_seed(0)
    x, weight = torch.randn(700, 8, requires_grad=True), torch.randn(90, 8, requires_grad=True)
    targets = torch.randint(90, (700,))
    ours = operations.projected_loss(x, weight, targets, 0.1)
    theirs = F.cross_entropy(
        x @ weight.T, targets, ignore_index=PAD, label_smoothing=0.1, reduction="sum"
    )
    torch.testing.assert_close(ours, theirs)
    gradients = (torch.autograd.grad(loss / 700, (x, weight)) for loss in (ours, theirs))
    torch.testing.assert_close(*gradients)


def test_best_tokens_are_the_top_of_log_softmax():
    torch.manual_seed(0)
    logits = torch.randn(50, 301) * 5 - 20
    expected = logits.log_softmax(-1).index_fill(1, torch.tensor(PAD), -torch.inf).topk(5)
    torch.testing.assert_close(operations.best_tokens(logits, 5), tuple(expected))


def test_dropout_is_unbiased_uncorrelated_and_reused_for_the_gradient():
    torch.manual_seed(0)
    x = torch.ones(2000, 256, requires_grad=True)
    first, second = (operations.dropout(x, 0.1, training=True) for _ in range(2))
    assert first.mean().item() == pytest.approx(1, abs=0.003)
    for a, b in ((first, second), (first[1:], first[:-1]), (first[:, 1:], first[:, :-1])):
        assert ((a == 0) & (b == 0)).float().mean().item() == pytest.approx(0.01, abs=0.001)
    assert torch.equal(torch.autograd.grad(first.sum(), x)[0], first)


def test_source_is_copied_monotonically_with_halves_to_even():
    source, target = (Packed.of(random_sentences(n), torch.device("cpu")) for n in ([3, 5], [5, 2]))
    assert copied_rows(source, target)[:7].tolist() == [0, 0, 1, 2, 2, 3, 7]
