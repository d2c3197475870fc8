import pytest

from teachsel.analysis.findings import Curves, check_findings
from teachsel.analysis.stages import find_stages
from teachsel.store.records import Checkpoint, Reference

STEPS = [1, 2, 4, 6, 10, 16, 40, 100]
BLEU = [0, 0.2, 3, 12, 26, 32, 34.8, 35]
SOURCE_SHARE = [0.5, 0.4, 0.35, 0.4, 0.5, 0.6, 0.61, 0.6]


def curve(part=slice(None), shares=SOURCE_SHARE, steps=STEPS, scores=BLEU):
    return [
        Checkpoint(
            step=step, bleu=bleu, source_contribution=share, chrf=0, length_ratio=1, signature=""
        )
        for step, bleu, share in zip(steps, scores, shares, strict=True)
    ][part]


def test_known_boundaries_are_found_from_bleu_and_from_contributions():
    stages, boundaries = find_stages(curve())
    assert stages == [1, 1, 1, 2, 2, 3, 3, 3]
    assert [(b.step, b.step_by_contributions) for b in boundaries] == [(6, 4), (16, 16)]
    assert "from 3.0 to 12.0" in boundaries[0].evidence


@pytest.mark.parametrize(
    ("part", "stages", "evidence"),
    [
        (slice(0, 2), [1, 1], ["Not reached", "Not reached"]),
        (slice(0, 5), [1, 1, 1, 2, 2], ["BLEU rises", "Not reached"]),
        (slice(4, None), [2, 3, 3, 3], ["Early checkpoints are missing", "BLEU is 32.0"]),
        (slice(6, None), [3, 3], ["Early checkpoints are missing"] * 2),
    ],
)
def test_partial_runs_are_reported_as_such(part, stages, evidence):
    found, boundaries = find_stages(curve(part))
    assert found == stages
    for boundary, start in zip(boundaries, evidence, strict=True):
        assert boundary.evidence.startswith(start)
        assert (boundary.step is None) == (not start.startswith("BLEU"))


def test_a_real_runs_noisy_curves():
    """The default teacher on Multi30k."""
    steps = [40, 80, 160, 320, 480, 800, 1200, 1600, 2400, 3200, 4000, 5200, 6400, 8000]
    bleu = [0, 0, 1.5, 8.8, 18, 26.2, 29.9, 31, 33.4, 35.1, 35.2, 36, 36.1, 36.9]
    percent = [57, 61, 50, 51, 54, 55, 56, 56, 57, 57, 57, 57, 57, 57]
    _, boundaries = find_stages(curve(shares=[x / 100 for x in percent], steps=steps, scores=bleu))
    assert [(b.step, b.step_by_contributions) for b in boundaries] == [(480, 160), (2400, 2400)]


@pytest.mark.parametrize("shares", [[None] * 8, [0.5] * 8, sorted(SOURCE_SHARE, reverse=True)])
def test_contributions_without_turns_give_no_boundary(shares):
    assert [b.step_by_contributions for b in find_stages(curve(shares=shares))[1]] == [None, None]


@pytest.mark.parametrize(
    ("interval", "seen"), [((-0.03, -0.01), True), ((-0.05, 0.01), False), (None, None)]
)
def test_a_finding_needs_its_evidence(interval, seen):
    stages, _ = find_stages(curve())
    profiles = [p.model_copy(update={"stage": n}) for p, n in zip(curve(), stages, strict=True)]
    findings = check_findings(Curves(profiles, Reference(), (-0.02, interval)))
    assert [finding.seen for finding in findings] == [*[None] * 5, True, seen, True]
