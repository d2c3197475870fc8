import numpy as np
import pytest
from scipy import stats

from teachsel.analysis.quality import Bleu
from teachsel.selection.shortlist import pick_from_profile, shortlist
from teachsel.selection.study import run_study
from teachsel.selection.verdict import judge
from teachsel.store.records import Checkpoint


def profile(step, bleu, frs, length_ratio=1.0, empty_share=0.0):
    return Checkpoint(
        step=step, bleu=bleu, chrf=0, frs=frs, length_ratio=length_ratio, empty_share=empty_share,
        signature="",
    )  # fmt: skip


PROFILES = [
    profile(1, 0.1, 1.0),
    profile(2, 29, 0.99, length_ratio=3),
    profile(3, 29, 0.98, empty_share=0.3),
    profile(4, 29, None),
    profile(5, 25, 0.70),
    profile(6, 29, 0.66),
    profile(7, 29.5, 0.50),
    profile(8, 30, 0.60),
]


def test_shortlist_is_good_monotonic_sound_and_ends_with_the_final():
    assert shortlist(PROFILES, 9, 0.8) == [5, 6, 8]
    assert shortlist(PROFILES, 2, 0.8) == [5, 8]
    assert shortlist(PROFILES, 1, 0.8) == [8]
    assert shortlist([profile(1, 0, None), profile(2, 0, None)], 4, 0.8) == [2]


def test_profile_pick_is_the_most_monotonic_good_checkpoint_and_says_how():
    selected = pick_from_profile(PROFILES)
    assert selected.steps == [6]
    assert "profile only" in selected.reason
    assert pick_from_profile([profile(1, 0, 1.0), profile(2, 0, 0.5)]).steps == [2]


@pytest.mark.parametrize(("trials", "expected"), [(1, 1), (3, 3), (7, 7), (50, 10)])
def test_study_never_repeats_a_student_and_replays_alike(tmp_path, trials, expected):
    asked = []

    def score(steps):
        asked.extend(steps)
        return [20 - abs(step - 500) / 100 for step in steps]

    steps = list(range(100, 1001, 100))
    search = run_study(steps, trials, score, 1, tmp_path / "a")
    assert len(asked) == len(set(asked)) == len(search.trials) == expected
    assert asked[0] == 1000
    assert search.selected.steps == [min(asked, key=lambda step: abs(step - 500))]
    assert run_study(steps, trials, score, 1, tmp_path / "b") == search


def test_a_tie_keeps_the_final_checkpoint(tmp_path):
    search = run_study([1, 2, 3], 3, lambda steps: [5.0] * len(steps), 1, tmp_path / "a")
    assert search.selected.steps == [3]


def scores(percent, sentences=20):
    """Every sentence alike, so BLEU is `percent` and only seeds vary."""
    row = [1000, 1000, *[round(10 * percent)] * 4, *[1000] * 4]
    return Bleu(np.tile(row, (sentences, 1)), "signature")


@pytest.mark.parametrize(
    ("selected", "outcome"),
    [([23, 23.4, 22.9], "better"), ([18, 18.4, 17.9], "worse"), ([23, 19, 21], "no-difference")],
)
def test_interval_over_seeds_is_welchs(selected, outcome):
    final = [20, 20.6, 20.1]
    verdict = judge(
        *([scores(x) for x in xs] for xs in (selected, final, final)), same_corpus=False
    )
    welch = stats.ttest_ind(selected, final, equal_var=False).confidence_interval()
    assert verdict.interval == pytest.approx(tuple(welch))
    assert verdict.outcome == outcome


def test_sentences_widen_the_interval_even_when_seeds_agree():
    lucky = Bleu(np.vstack([scores(19, 19).statistics, scores(60, 1).statistics]), "")
    verdict = judge([lucky] * 3, [scores(20)] * 3, [scores(10)] * 3, same_corpus=False)
    assert verdict.gain > 1
    assert verdict.outcome == "no-difference"
    assert judge([lucky], [scores(5)], [scores(1)], same_corpus=False).outcome == "one-seed"


def test_the_same_corpus_makes_no_difference():
    students = [scores(20), scores(22)]
    verdict = judge(students, students, students, same_corpus=True)
    assert (verdict.outcome, verdict.gain, verdict.interval) == ("no-difference", 0, (0, 0))
