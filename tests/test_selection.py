import numpy as np
import pytest
from scipy import stats

from teachsel.analysis.quality import Bleu
from teachsel.report.ingredients import find_ingredients
from teachsel.selection.choice import choose, leaders
from teachsel.selection.shortlist import pick_from_profile, shortlist
from teachsel.selection.space import Space
from teachsel.selection.study import run_study
from teachsel.selection.verdict import judge
from teachsel.store.records import Checkpoint, Trial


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


STEPS = list(range(100, 1001, 100))


def study(strategy, trials, score, where, steps=STEPS, beam=4):
    space = Space(strategy, steps, STEPS, beam, "trunk")
    return run_study(space, trials, lambda methods: list(map(score, methods)), 1, where)


@pytest.mark.parametrize(("trials", "expected"), [(1, 1), (3, 3), (7, 7), (50, 10)])
def test_study_never_repeats_a_student_and_replays_alike(tmp_path, trials, expected):
    asked = []

    def score(method):
        asked.extend(method.steps)
        return 20 - abs(method.steps[0] - 500) / 100

    found = study("checkpoint", trials, score, tmp_path / "a")
    assert len(asked) == len(set(asked)) == len(found) == expected
    assert asked[0] == 1000
    selected = choose(found, leaders(found, "checkpoint", 1), STEPS)
    assert selected.steps == [min(asked, key=lambda step: abs(step - 500))]
    assert study("checkpoint", trials, score, tmp_path / "b") == found


@pytest.mark.parametrize(("trials", "steps"), [(2, [1000, 100]), (3, [1000, 500, 100])])
def test_a_few_trials_span_the_shortlist(tmp_path, trials, steps):
    found = study("checkpoint", trials, lambda method: 5, tmp_path / "a")
    assert [trial.steps[0] for trial in found] == steps


def test_optuna_finds_better_pools_than_the_usual_one(tmp_path):
    def score(method):
        return 25 - abs(method.weights.length - 1.5) if method.weights else 20

    found = study("auto", 32, score, tmp_path / "a", STEPS[3::2])
    assert len({trial.method.model_dump_json() for trial in found}) == 32
    assert [trial.strategy for trial in found].count("checkpoint") >= 4
    assert found[1].dev_bleu == 23.5 and max(trial.dev_bleu for trial in found) >= 24.75
    assert study("auto", 32, score, tmp_path / "b", STEPS[3::2]) == found


def test_a_search_ends_when_nothing_is_left(tmp_path):
    (only,) = study("pool", 12, lambda method: 5, tmp_path / "a", [1000], beam=1)
    assert only.is_checkpoint(1000)
    found = study("average", 12, lambda method: 5, tmp_path / "b", [100, 300, 1000])
    assert [x.steps for x in found if x.strategy == "average"] == [[800, 900, 1000], [200, 300]]


def trial(step, dev_bleu, strategy="checkpoint"):
    return Trial(strategy=strategy, steps=[step], dev_bleu=dev_bleu, state="complete")


def test_a_tie_keeps_the_final_checkpoint():
    trials = [trial(3, 5.0), trial(2, 5.0), trial(1, 5.0)]
    assert choose(trials, leaders(trials, "auto", 1), [1, 2, 3]).steps == [3]
    for each in trials:
        each.longer_dev_bleu = 6.0
    assert choose(trials, leaders(trials, "auto", 3), [1, 2, 3]).steps == [3]


def test_only_near_ties_of_the_named_strategy_go_on_and_the_longer_branch_decides():
    trials = [trial(4, 20.0), trial(3, 21.0), trial(2, 20.8), trial(1, 19.0, "pool")]
    assert leaders(trials, "pool", 4) == trials[3:]
    assert leaders(trials, "auto", 1) == trials[1:2]
    finalists = leaders(trials, "auto", 4)
    assert finalists == trials[1:3]
    finalists[0].longer_dev_bleu, finalists[1].longer_dev_bleu = 21.5, 22.0
    selected = choose(trials, finalists, [1, 2, 3, 4])
    assert selected.steps == [2] and "22.00 to 21.50" in selected.reason


@pytest.mark.parametrize(
    ("usual", "most", "places"), [(22.5, 2, [1, 3]), (22.3, 2, [2, 3]), (22.5, 1, [3])]
)
def test_tuned_pools_do_not_crowd_the_usual_one_out_of_a_near_tie(usual, most, places):
    pools = [trial(step, x, "pool") for step, x in enumerate((usual, 22.6, 22.7), 1)]
    trials = [trial(4, 21.0), *pools]
    assert leaders(trials, "auto", most) == [trials[place] for place in places]


def test_the_reason_names_a_better_corpus_that_the_strategy_ruled_out():
    trials = [trial(4, 20.0), trial(3, 21.0), trial(1, 19.0, "pool")]
    pool, best = (choose(trials, leaders(trials, x, 2), [1, 3, 4]) for x in ("pool", "auto"))
    assert pool.reason.endswith("ruled out step 3, which had 21.00.")
    assert "ruled out" not in best.reason


def test_each_ingredient_is_the_gap_between_two_trials(tmp_path):
    def score(method):
        if method.weights:
            return 20 + method.weights.student / 4 + len(method.steps) / 4
        return {"average": 20.125, "checkpoint": 20 - (1000 - method.steps[0]) / 800}[
            method.strategy
        ]

    found = find_ingredients(study("auto", 8, score, tmp_path / "a", STEPS[3::2]))
    assert {ingredient.name: ingredient.gain for ingredient in found} == {
        "an earlier checkpoint": -0.25,
        "averaging": 0.125,
        "the pool": 1.25,
        "re-ranking one list": 0.5,
        "more checkpoints": 0.75,
        "the student's score": 0.25,
    }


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
