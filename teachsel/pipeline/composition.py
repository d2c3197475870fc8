"""How the selected corpus differs from the final checkpoint's."""

from pathlib import Path
from statistics import fmean

from teachsel.analysis.intervals import mean_and_interval
from teachsel.analysis.lexicon import lexical_scores
from teachsel.analysis.reordering import sentence_scores
from teachsel.corpus.dataset import Dataset
from teachsel.corpus.vocabularies import SIDES
from teachsel.formats.segmented import join
from teachsel.pipeline.experiment import Experiment
from teachsel.store.files import read_json
from teachsel.store.records import Composition, CorpusProfile
from teachsel.store.run_folder import MANIFEST

_MOST_ALIGNED = 10_000


def compare_corpora(experiment: Experiment, selected: Path, final: Path) -> Composition:
    ours, usual = (Dataset(corpus).text("train", "target") for corpus in (selected, final))
    teachers = read_json(selected / MANIFEST)["teachers"]
    return Composition(
        # Earlier releases had one teacher to a corpus, and stored no share.
        shares={teacher["step"]: teacher.get("share", 1) for teacher in teachers},
        changed_share=fmean(a != b for a, b in zip(ours, usual, strict=True)),
        selected=_profile(experiment, Dataset(selected)),
        final=_profile(experiment, Dataset(final)),
    )


def _profile(experiment: Experiment, corpus: Dataset) -> CorpusProfile:
    texts = {side: corpus.text("train", side) for side in SIDES}
    stride, marker = 1 + len(texts["source"]) // _MOST_ALIGNED, experiment.data.vocabularies.marker
    pairs = experiment.aligner.align(*(join(texts[x][::stride], marker(x)) for x in SIDES))
    return CorpusProfile(
        frs=mean_and_interval([sentence_scores(x.links, len(x.source))[0] for x in pairs])[0],
        complexity=lexical_scores(pairs, {})["complexity"],
        words_per_sentence=fmean(len(pair.target) for pair in pairs),
    )
