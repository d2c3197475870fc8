from math import log

import numpy as np
import pytest
import torch
from helpers import make_model, random_sentences

from teachsel.analysis.accuracy import forced_accuracy
from teachsel.analysis.aligned import AlignedPair
from teachsel.analysis.by_length import bleu_by_length
from teachsel.analysis.examples import Examples
from teachsel.analysis.extra_scores import extra_scores
from teachsel.analysis.faults import fault_rates
from teachsel.analysis.fluency import Fluency
from teachsel.analysis.frequency import FrequencyRanks
from teachsel.analysis.intervals import mean_and_interval, paired_change
from teachsel.analysis.lexicon import lexical_scores, lexicon_of
from teachsel.analysis.quality import Scorer
from teachsel.formats.token_arrays import PAD, Sentences


def pair(source, target, *links):
    return AlignedPair(source.split(), target.split(), list(links))


def test_fault_rates():
    pairs = [pair("a b", "x x y z", (0, 0), (1, 0)), pair("a", ""), pair("", "")]
    assert fault_rates(pairs) == {
        "empty_share": 0.5,
        "repeated_share": 0.25,
        "unaligned_share": 0.75,
    }
    assert fault_rates(pairs[1:])["repeated_share"] is None


def test_complexity_is_entropy_and_faithfulness_is_divergence():
    real = [pair("a b", "x z", (0, 0), (1, 1)), pair("A", "y", (0, 0))]
    assert lexical_scores(real, lexicon_of(real)) == {"complexity": log(2) / 2, "faithfulness": 0}
    simple = lexical_scores(real[:1], lexicon_of(real))
    divergence = (0.5 * log(0.5) + 0.5 * log(0.5 / 1e-4)) / 2
    assert simple == {"complexity": 0, "faithfulness": pytest.approx(divergence)}


def test_rank_shares_count_unseen_tokens_as_rare():
    ranks = FrequencyRanks(Sentences.from_lists([range(n) for n in range(600)]))
    shares = ranks.measure(Sentences.from_lists([[0, 9, 10, 49, 50, 499, 500, 9999, -1, 3]]))
    assert shares["rank_shares"] == {"1-10": 0.3, "11-50": 0.2, "51-500": 0.2, "501+": 0.3}


def test_lm_scores_are_per_token_with_the_end_so_silence_is_not_fluent():
    text = Sentences.from_lists([[1, 2, 3]] * 20)
    fluency = Fluency(text)
    whole = fluency.models.score(text.tokens, text.offsets, 5)[0]
    assert fluency.measure(text)["lm"]["5"] == pytest.approx(whole / 4)
    assert fluency.measure(Sentences.from_lists([[]]))["lm"]["5"] < whole
    assert fluency.fallback_orders == [2, 3, 4, 5]


def test_accuracy_is_the_share_of_right_next_tokens():
    model = make_model("transformer", size=8)
    source, target = (random_sentences([3, 6] * 40, seed, size=8) for seed in (0, 1))
    hits = 0
    with torch.no_grad():
        for i in np.arange(80)[:, None]:
            logits = model.forced_logits(source.take(i), target.take(i))[: len(target[i[0]])]
            logits[:, PAD] = -torch.inf
            hits += (logits.argmax(-1).numpy() == target[i[0]]).sum()
    measured = forced_accuracy(model, source, target, FrequencyRanks(target))
    assert 0 < measured["accuracy"] == measured["accuracy_by_rank"]["1-10"] == hits / 360
    assert measured["accuracy_by_rank"]["501+"] is None


def test_bleu_by_source_length():
    bleu = Scorer(["a b c d e"] * 4, "13a").bleu(["a b c d e"] * 2 + ["x"] * 2)
    assert bleu_by_length(bleu, [3, 3, 8, 9]) == {"3": pytest.approx(100), "8": 0, "9": 0}


def test_extra_scores_are_labelled_and_differ_from_signed_bleu():
    reference, hypothesis = (
        ["Das US-Team gewinnt das Spiel, ja."],
        ["Das EU-Team gewinnt das Spiel, ja."],
    )
    scores = extra_scores(
        ["ter", "tokenized", "compound-split"], Scorer(reference, "13a"), hypothesis, "de"
    )
    assert scores == {
        "TER": pytest.approx(100 / 6),
        "tokenised BLEU (not sacreBLEU)": pytest.approx(
            100 * (7 / 8 * 5 / 7 * 4 / 6 * 3 / 5) ** 0.25
        ),
        "compound-split BLEU (not sacreBLEU)": pytest.approx(
            100 * (9 / 10 * 7 / 9 * 6 / 8 * 5 / 7) ** 0.25
        ),
    }


def test_intervals_leave_out_what_was_not_measured():
    assert mean_and_interval([None]) == (None, None)
    assert mean_and_interval([1, None, 3]) == (2, pytest.approx((0.04, 3.96)))
    assert paired_change([1, 5, None], [2, 6, 9]) == (1, (1, 1))


def test_a_chunk_keeps_its_number_in_every_translation():
    examples = Examples([pair("a b c", "C A B", (0, 1), (1, 2), (2, 0))] * 2, 2)
    assert examples.sources == [[("a", 1), ("b", 1), ("c", 2)]]
    later = pair("a b c", "A oh C", (0, 0), (2, 2))
    assert examples.translations([later] * 2) == [[("A", 1), ("oh", None), ("C", 2)]]
