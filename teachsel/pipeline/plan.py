"""What `select` will do, and about how long each stage takes on this machine."""

from dataclasses import dataclass

from teachsel.engines.hardware import Hardware
from teachsel.pipeline.costs import Costs
from teachsel.pipeline.experiment import Experiment
from teachsel.training.schedule import checkpoint_steps


@dataclass(frozen=True)
class Stage:
    name: str
    work: str
    seconds: float
    done: bool


def make_plan(experiment: Experiment) -> list[Stage]:
    settings, run, pairs = experiment.settings, experiment.run, experiment.data.summary["pairs"]
    teacher, student, search = settings.teacher, settings.student, settings.search
    costs = Costs(experiment)
    profiles = len(checkpoint_steps(teacher))
    profiling = costs.decoding(profiles * (pairs["dev"] + pairs["held-out"]), False)
    stages = [
        Stage(
            "teacher",
            f"{teacher.steps:,} updates, {profiles} profiles",
            costs.training(teacher, jobs=1) + profiling,
            run.final_step in run.checkpoints,
        )
    ]
    seeds = 0 if search.profile_only else settings.verdict.seeds
    sampled = search.sample < pairs["train"]
    if search.trains_students:
        work = f"a trunk student and up to {search.most_trials} branches"
        stages.append(Stage("search", work, costs.search(search), run.search is not None))
    if sampled or not search.trains_students:
        one = costs.decoding(pairs["train"], True)
        ours = costs.pooling(pairs["train"], search.most_checkpoints) if search.tries_pools else one
        seconds = ours + (one if seeds else 0)
        work = f"{pairs['train']:,} sentences"
        stages.append(Stage("distill", work, seconds, run.student is not None))
    if not search.profile_only:
        count = 3 * seeds or 1
        work = f"{f'up to {count} students' if seeds else 'one'} of {student.steps:,} updates"
        done = (run.verdict if seeds else run.student) is not None
        stages.append(
            Stage("verdict" if seeds else "student", work, costs.training(student, count), done)
        )
    return stages


def describe_plan(stages: list[Stage], hardware: Hardware) -> str:
    rows = [(s.name, s.work, "done" if s.done else duration(s.seconds)) for s in stages]
    left = sum(stage.seconds for stage in stages if not stage.done)
    rows.append(("total", "a rough estimate", duration(left)))
    lines = (f"  {name:<8} {work:<42} {cost:>8}" for name, work, cost in rows)
    return "\n".join([f"Plan, on {hardware}:", *lines])


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
