import numpy as np
import pytest
import torch
from helpers import DEVICES, STUDENTS, TEACHERS, make_model, random_sentences

from teachsel.decoding.beam import beam_search
from teachsel.decoding.length_beam import length_beam_search
from teachsel.formats.token_arrays import EOS, PAD, Sentences
from teachsel.models import operations, packing

SOURCE = random_sentences([1, 7, 3, 12, 5, 2], size=9)


def plain_search(model, source, limit, beam):
    """One sentence, no cache and no batching, straight from the definition."""
    live, finished = [([], 0.0)], []
    for step in range(limit + 1):
        extensions = []
        for prefix, total in live:
            state = model(source, Sentences.from_lists([prefix]))[step]
            for token, score in enumerate(model.logits(state).log_softmax(-1).tolist()):
                banned = token == PAD or (step == 0 if token == EOS else step == limit)
                if not banned:
                    extensions.append(([*prefix, token], total + score))
        best = sorted(extensions, key=lambda extension: -extension[1])[: 2 * beam]
        finished += [(x[:-1], total / (step + 1)) for x, total in best[:beam] if x[-1] == EOS]
        live = [(x, total) for x, total in best if x[-1] != EOS][:beam]
        if len(finished) >= beam:
            break
    return sorted(finished[:beam], key=lambda hypothesis: -hypothesis[1])


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("kernels", [True, False])
@pytest.mark.parametrize(
    ("arch", "changes", "beam"),
    [("transformer", {}, 1), ("transformer", {}, 10), *((*teacher, 3) for teacher in TEACHERS)],
)
def test_cached_batched_search_equals_the_plain_one(
    arch, changes, beam, kernels, device, monkeypatch
):
    monkeypatch.setattr(packing, "ROW_MULTIPLE", 4)
    monkeypatch.setattr(operations, "uses_kernels", lambda tensor: kernels and tensor.is_cpu)
    model = make_model(arch, size=9, **changes).to(device)
    limits = SOURCE.lengths + 3
    with torch.no_grad():
        model.target_embedding.weight.mul_(0.3)
        for i, found in enumerate(beam_search(model, SOURCE, limits, beam, 1.0)):
            expected = plain_search(model, SOURCE.take(np.array([i])), limits[i], beam)
            assert [hypothesis.tokens for hypothesis in found] == [tokens for tokens, _ in expected]
            scores = [score for _, score in expected]
            assert [hypothesis.score for hypothesis in found] == pytest.approx(scores, abs=1e-4)


@pytest.mark.parametrize("device", DEVICES)
def test_length_beam_tries_neighbouring_lengths_and_ranks_them(device):
    model = make_model("vanilla", size=9).to(device)
    source = random_sentences([140, 150], size=9)
    singles, beams = (length_beam_search(model, source, lengths) for lengths in (1, 3))
    for (single,), found in zip(singles, beams, strict=True):
        assert sorted(len(h.tokens) - len(single.tokens) for h in found) == [-1, 0, 1]
        assert single.tokens in [hypothesis.tokens for hypothesis in found]
        assert found[0].score == max(hypothesis.score for hypothesis in found)


@pytest.mark.parametrize(("arch", "changes"), STUDENTS)
def test_a_student_translates_a_sentence_alike_alone_and_in_a_batch(arch, changes):
    model = make_model(arch, size=9, **changes)
    for i, (together,) in enumerate(length_beam_search(model, SOURCE, 1)):
        ((alone,),) = length_beam_search(model, SOURCE.take(np.array([i])), 1)
        assert alone.tokens == together.tokens
        assert alone.score == pytest.approx(together.score, abs=1e-4)
