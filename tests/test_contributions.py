import numpy as np
import pytest
import torch
import torch.nn.functional as F
from helpers import DEVICES, make_model, random_sentences
from torch import nn

from teachsel.analysis import erasure
from teachsel.analysis.contributions import sample_batches, source_contribution
from teachsel.analysis.lrp import rules
from teachsel.analysis.lrp.transformer import token_relevance
from teachsel.formats.token_arrays import Sentences

SOURCE, TARGET = random_sentences([5] * 3), random_sentences([6] * 3, seed=1)


def by_jacobian(function, x, relevance):
    """The rule as it is defined, from autograd's Jacobian, for flat inputs and outputs."""
    terms = function(0 * x)[:, None] / len(x) + x * torch.autograd.functional.jacobian(function, x)
    signs = ((terms.clamp(min=0), 1e-5), (terms.clamp(max=0), -1e-5))
    passed = relevance @ sum(0.5 * z / (z.sum(1, keepdim=True) + eps) for z, eps in signs)
    return passed * relevance.sum() / passed.sum()


@pytest.mark.parametrize(
    ("layer", "rule"),
    [(nn.Linear(6, 6), rules.through_linear), (nn.LayerNorm(6), rules.through_norm)],
)
def test_layer_rules_follow_the_definition(layer, rule):
    torch.manual_seed(0)
    for parameter in layer.parameters():
        nn.init.normal_(parameter)
    x, relevance = torch.randn(6), torch.rand(6)
    ours = rule(relevance.view(1, 1, 1, 6), x.view(1, 1, 6), layer).flatten()
    torch.testing.assert_close(ours, by_jacobian(layer, x, relevance), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("causal", [False, True])
def test_attention_rule_follows_the_definition(causal):
    torch.manual_seed(0)
    qkv, relevance = torch.randn(3, 1, 4, 5), torch.rand(1, 4, 1, 5)

    def attention(flat):
        return nn.functional.scaled_dot_product_attention(
            *flat.view(3, 4, 5), is_causal=causal
        ).flatten()

    ours = torch.stack(rules.through_attention(relevance, *qkv, heads=1, causal=causal)).flatten()
    expected = by_jacobian(attention, qkv.flatten(), relevance.flatten())
    torch.testing.assert_close(ours, expected, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("norm", ["pre", "post"])
def test_relevance_is_conserved_causal_and_independent_of_the_batch(norm, device):
    model = make_model("transformer", norm=norm).to(device)
    of_source, of_target = token_relevance(model, SOURCE, TARGET)
    total = of_source.sum(-1) + of_target.sum(-1)
    torch.testing.assert_close(total, torch.ones_like(total), atol=1e-3, rtol=0)
    assert min(of_source.min(), of_target.min()) >= 0
    assert of_target.triu(1).max() == 0
    alone = token_relevance(model, SOURCE.take(np.array([1])), TARGET.take(np.array([1])))[0]
    torch.testing.assert_close(alone[0], of_source[1], atol=1e-3, rtol=0)


def test_a_model_cut_off_from_its_source_scores_zero():
    model = make_model("transformer")
    reading = source_contribution(model, SOURCE, TARGET, 3)
    assert reading["source_contribution"] > 0.1
    assert 0 < reading["source_entropy"] <= np.log(6)
    for layer in model.decoder.layers:
        nn.init.zeros_(layer.source_attention.output.weight)
    cut_off = source_contribution(model, SOURCE, TARGET, 3)
    assert cut_off["source_contribution"] == pytest.approx(0, abs=1e-6)
    assert cut_off["source_entropy"] is None


def test_the_sample_takes_the_commonest_lengths():
    source, target = random_sentences([3, 5, 5, 3, 5, 0, 90]), random_sentences([4] * 7)
    assert [batch.tolist() for batch in sample_batches(source, target, 4)] == [[1, 2, 4], [0]]


@pytest.mark.parametrize("norm", ["pre", "post"])
def test_a_decoder_only_model_conserves_relevance_over_its_source_and_prefix(norm):
    model = make_model("decoder-only", norm=norm, embedding_norm=True)
    source, target = random_sentences([4, 4]), random_sentences([6, 6], seed=1)
    of_source, of_target = token_relevance(model, source, target)
    assert (of_source.shape, of_target.shape) == ((2, 7, 5), (2, 7, 7))
    torch.testing.assert_close(
        of_source.sum(-1) + of_target.sum(-1), torch.ones(2, 7), atol=0.01, rtol=0
    )
    assert of_target.triu(1).abs().max() == 0


@pytest.mark.parametrize("arch", ["lstm", "lstm2d"])
def test_erasure_is_the_change_when_an_embedding_is_zero(arch):
    model = make_model(arch, joint=False, tie="none")
    source, target = Sentences.from_lists([[4, 5, 6]]), Sentences.from_lists([[7, 8]])
    with torch.no_grad():
        whole, best = model.forced_logits(source, target)[:3].log_softmax(-1).max(-1)
        changes = []
        for table, token in [
            *((model.source_embedding, t) for t in (4, 5, 6)),
            *((model.target_embedding, t) for t in (7, 8)),
        ]:
            kept = table.weight[token].clone()
            table.weight[token] = 0
            changes.append(
                whole - model.forced_logits(source, target).log_softmax(-1)[range(3), best]
            )
            table.weight[token] = kept
    expected = F.normalize(torch.stack(changes, dim=1).abs(), p=1)
    found = torch.cat(erasure.token_relevance(model, source, target), dim=-1)[0]
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=0)
    assert found[0, 3:].sum() == 0
