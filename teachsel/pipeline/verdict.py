"""Full students on three corpora, and the only use of the test set."""

from pathlib import Path

from teachsel.formats.text import write_lines
from teachsel.pipeline.corpora import Corpora
from teachsel.pipeline.experiment import Experiment
from teachsel.pipeline.students import ensure_students, full_student, load_and_score
from teachsel.selection.verdict import judge
from teachsel.store.files import building
from teachsel.store.records import Method
from teachsel.store.run_folder import VERDICT


def ensure_verdict(experiment: Experiment, selected: Path) -> None:
    run, seeds = experiment.run, experiment.settings.verdict.seeds
    if run.verdict:
        return
    with run.timing("verdict"), building(run.result("verdict")) as staging:
        (final,) = Corpora(experiment).ensure([Method(steps=[run.final_step])])
        corpora = selected, final, experiment.data.folder
        tasks = [full_student(experiment, corpus, i) for corpus in corpora for i in range(seeds)]
        students = ensure_students(experiment, tasks)
        scores = {}
        for student in dict.fromkeys(students):
            translations, scores[student] = load_and_score(experiment, student, "test")
            write_lines(staging / f"{student.name}.txt", translations)
        by_corpus = [[scores[s] for s in students[i * seeds : (i + 1) * seeds]] for i in range(3)]
        verdict = judge(by_corpus[0], by_corpus[1], by_corpus[2], same_corpus=selected == final)
        verdict.save(staging / VERDICT)
