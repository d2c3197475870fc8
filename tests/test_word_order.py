import random

import pytest
from scipy.stats import kendalltau

from teachsel.analysis.reordering import (
    fuzzy_reordering_score,
    kendall_distance,
    permutation,
    sentence_scores,
)


@pytest.mark.parametrize(
    ("order", "frs", "kendall"),
    [((2, 1, 4, 3, 6, 5), 0, 0.2), ((4, 5, 6, 1, 2, 3), 0.8, 0.6), ((0, 1, 2), 1, 0)],
)
def test_known_permutations(order, frs, kendall):
    assert (fuzzy_reordering_score(order), kendall_distance(order)) == pytest.approx((frs, kendall))


def test_kendall_distance_agrees_with_scipy():
    rng = random.Random(0)
    for size in range(2, 30):
        order = rng.sample(range(size), size)
        assert kendall_distance(order) == pytest.approx((1 - kendalltau(order, range(size))[0]) / 2)


def test_words_follow_their_first_link_and_unaligned_ones_the_next_word():
    assert permutation([(0, 5), (0, 3), (2, 0), (3, 4)], 5) == [1, 2, 0, 3, 4]


def test_no_links_is_not_monotonic_and_kendall_needs_ten_words():
    assert sentence_scores([], 12) == sentence_scores([(3, 0), (3, 1)], 12) == (None, None)
    assert sentence_scores([(0, 0), (1, 1)], 9) == (1, None)
    assert sentence_scores([(0, 0), (1, 1)], 10) == (1, 0)


@pytest.mark.parametrize("seed", range(20))
def test_any_links_give_a_permutation_and_scores_from_0_to_1(seed):
    rng = random.Random(seed)
    length = rng.randint(10, 20)
    links = [(i, rng.randrange(15)) for i in (0, 1, *rng.choices(range(length), k=length))]
    order = permutation(links, length)
    assert sorted(order) == list(range(length))
    assert order == permutation(rng.sample(links, len(links)), length)
    assert all(0 <= score <= 1 for score in sentence_scores(links, length))
    assert kendall_distance(order) + kendall_distance(order[::-1]) == pytest.approx(1)
