"""Get the corpus that the settings describe: from files, by download, or generated."""

from pathlib import Path

import pooch

from teachsel import events
from teachsel.corpus import synthetic
from teachsel.corpus.pairing import check_pairing
from teachsel.corpus.reading import ParallelText, read_corpus
from teachsel.errors import TeachselError
from teachsel.settings.schema import Corpus
from teachsel.store.files import make_key


def load_texts(corpus: Corpus) -> dict[str, ParallelText]:
    """The checked "train" text, and "dev" and "test" where they are given."""
    if not (corpus.train or corpus.synthetic_pairs):
        raise TeachselError("No corpus given. Name one, or try --recipe demo.")
    if not (corpus.source and corpus.target) or corpus.source == corpus.target:
        raise TeachselError("Name two different languages, as in -s en -t de.")
    if corpus.synthetic_pairs:
        return synthetic.generate(corpus.synthetic_pairs)
    folder = _download(corpus.url, corpus.sha256) if corpus.url else Path()
    paths = {"train": corpus.train, "dev": corpus.dev, "test": corpus.test}
    texts = {
        part: read_corpus(folder / path, corpus.source, corpus.target, corpus.columns)
        for part, path in paths.items()
        if path
    }
    if corpus.check_pairing:
        for text in texts.values():
            check_pairing(text)
    if "dev" in texts and "test" in texts and texts["dev"].source == texts["test"].source:
        raise TeachselError(
            f"The test set ({texts['test'].name}) is the dev set, which makes the choice and so "
            "cannot judge it. Give another, or leave --test out to carve one."
        )
    return texts


def _download(url: str, checksums: dict[str, str]) -> Path:
    pooch.get_logger().setLevel("WARNING")
    cache = pooch.create(
        pooch.os_cache("teachsel") / make_key("corpus", 1, checksums), url, registry=checksums
    )
    for name in checksums:
        if Path(name).name != name:
            raise TeachselError(f"corpus.sha256 lists {name!r}. Give file names without folders.")
        if not (cache.abspath / name).exists():
            events.note(f"Downloading {cache.get_url(name)}")
        try:
            cache.fetch(name)
        except (OSError, ValueError) as error:
            problem = "its checksum differs" if "SHA256" in str(error) else type(error).__name__
            raise TeachselError(
                f"Cannot download {cache.get_url(name)} ({problem}). Try again, or get the corpus "
                "yourself and give its path beside the recipe."
            ) from None
    return Path(cache.abspath)
