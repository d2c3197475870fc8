"""Find the way of making the corpus whose short student is best."""

import shutil
from pathlib import Path

from teachsel import events
from teachsel.pipeline.branches import LONGER, Trunk, sampled_sources
from teachsel.pipeline.composition import compare_corpora
from teachsel.pipeline.corpora import Corpora
from teachsel.pipeline.experiment import Experiment
from teachsel.selection.choice import choose, leaders
from teachsel.selection.shortlist import pick_from_profile, shortlist
from teachsel.selection.space import Space
from teachsel.selection.study import run_study
from teachsel.store.files import building, staging_path
from teachsel.store.records import Method, Search
from teachsel.store.run_folder import SEARCH


def ensure_search(experiment: Experiment) -> Search:
    run = experiment.run
    if run.search:
        return run.search
    # A killed attempt may have left half a journal line or a lock. Its students are kept.
    shutil.rmtree(staging_path(run.result("search")), ignore_errors=True)
    with run.timing("search"), building(run.result("search")) as staging:
        if experiment.settings.search.trains_students:
            search = _search(experiment, staging / "journal.log")
        else:
            search = Search(trials=[], selected=pick_from_profile(run.profiles))
        search.save(staging / SEARCH)
    return search


def _search(experiment: Experiment, journal: Path) -> Search:
    run, settings, search = experiment.run, experiment.settings, experiment.settings.search
    steps = shortlist(run.profiles, search.most_checkpoints, search.min_bleu_share)
    events.note(f"Shortlist: step {', '.join(map(str, steps))}.")
    corpora = Corpora(experiment, sampled_sources(experiment), steps if search.tries_pools else ())
    singles = corpora.ensure([Method(steps=[step]) for step in steps])
    trunk = Trunk(experiment, singles)
    trials = run_study(
        Space(
            search.strategy, steps, list(run.checkpoints), settings.decoding.beam, trunk.folder.name
        ),
        search.most_trials,
        lambda methods: trunk.dev_bleu(corpora.ensure(methods)),
        settings.seed,
        settings.workers.storage or journal,
        run.result("search").name,
    )
    finalists = leaders(trials, search.strategy, search.finalists)
    if len(finalists) > 1:
        longer = trunk.dev_bleu(corpora.ensure(finalists), LONGER)
        for trial, dev_bleu in zip(finalists, longer, strict=True):
            trial.longer_dev_bleu = dev_bleu
    selected = choose(trials, finalists, steps)
    composition = compare_corpora(experiment, corpora.ensure([selected])[0], singles[-1])
    return Search(trials=trials, selected=selected, composition=composition)
