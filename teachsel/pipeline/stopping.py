"""Stop the teacher once its newer checkpoints teach no better."""

from teachsel import events
from teachsel.pipeline.branches import Trunk, sampled_sources
from teachsel.pipeline.corpora import Corpora
from teachsel.pipeline.experiment import Experiment
from teachsel.store.files import write_json
from teachsel.store.records import Method
from teachsel.store.run_folder import STOP

# Before this share of the teacher's steps, checkpoints are too close together to tell apart.
_FIRST_PROBE_SHARE = 0.2
_LEAST_GAIN = 0.2


def stop_if_unhelpful(experiment: Experiment) -> None:
    run, patience = experiment.run, experiment.settings.search.patience
    if not patience or run.info.kind == "imported" or run.search or run.decision(STOP).exists():
        return
    last = experiment.settings.teacher.steps
    steps = [step for step in run.checkpoints if _FIRST_PROBE_SHARE * last <= step < last]
    if len(steps) > patience:
        with run.timing("search"):
            _probe(experiment, steps, patience)


def _probe(experiment: Experiment, steps: list[int], patience: int) -> None:
    """In order, so that it decides alike however many checkpoints exist already."""
    # A trunk of the references favours no checkpoint.
    trunk = Trunk(experiment, [experiment.data.folder])
    corpora = Corpora(experiment, sampled_sources(experiment), as_searched=False)
    scores: list[float] = []
    for step in steps:
        scores += trunk.dev_bleu(corpora.ensure([Method(steps=[step])]))
        before, since = scores[:-patience], scores[-patience:]
        if before and max(since) < max(before) + _LEAST_GAIN:
            evidence = dict(zip(steps, scores, strict=False))
            write_json(experiment.run.decision(STOP), {"step": step, "dev_bleu": evidence})
            events.note(f"The teacher stops at step {step}: training no longer helps the student.")
            return
