"""What the user asked for, as settings: a recipe, then the options, then the overrides."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypedDict

from teachsel.formats.data_bin import languages_of
from teachsel.formats.text import StrPath
from teachsel.settings.merging import build_settings
from teachsel.settings.recipes import CORPUS_PATHS, load_recipe, with_paths_from
from teachsel.settings.schema import Settings

_WHERE_THE_CORPUS_IS = (*CORPUS_PATHS, "corpus.url", "corpus.sha256", "corpus.synthetic_pairs")
_SETTING_OF_OPTION = {
    "source": "corpus.source",
    "target": "corpus.target",
    "dev": "corpus.dev",
    "test": "corpus.test",
    "unseen": "corpus.held_out",
    "extra": "corpus.extra",
    "bpe_codes": "corpus.bpe_codes",
    "sentencepiece": "corpus.sentencepiece",
    "lm": "analysis.lm",
    "device": "device",
    "seed": "seed",
    "exact": "decoding.exact",
    "profile_only": "search.profile_only",
    "strategy": "search.strategy",
    "budget": "search.budget",
}


class Changes(TypedDict, total=False):
    """Changes to a run's settings. `overrides` holds settings by their dotted names."""

    overrides: Mapping[str, Any]
    device: str | None
    seed: int | None
    exact: bool
    lm: Sequence[StrPath] | None


class Options(Changes, total=False):
    """The options of `prepare`, `select` and `import_fairseq`."""

    source: str | None
    target: str | None
    dev: StrPath | None
    test: StrPath | None
    unseen: StrPath | None
    extra: Sequence[StrPath] | None
    bpe_codes: Sequence[StrPath] | None
    sentencepiece: Sequence[StrPath] | None
    out: StrPath | None
    recipe: StrPath | None
    profile_only: bool
    strategy: str | None
    budget: str | int | None


def changed_values(options: Changes) -> dict[str, Any]:
    given: Mapping[str, Any] = options
    if unknown := given.keys() - Options.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {unknown.pop()!r}")
    values = {
        setting: value
        for option, setting in _SETTING_OF_OPTION.items()
        if (value := given.get(option)) is not None and value is not False and value != []
    }
    return with_paths_from(Path.cwd(), values | dict(given.get("overrides", {})))


def requested_settings(
    corpus: StrPath | None, recipe: StrPath | None, options: Options
) -> Settings:
    values = load_recipe(str(recipe)) if recipe else {}
    if corpus:
        values = {name: value for name, value in values.items() if name not in _WHERE_THE_CORPUS_IS}
        values["corpus.train"] = str(Path(corpus).absolute())
        if languages := languages_of(Path(corpus)):
            values["corpus.source"], values["corpus.target"] = languages
    values |= changed_values(options)
    # Stored, so that a later change of seed keeps the splits.
    values.setdefault("data.seed", build_settings(values).seed)
    return build_settings(values)
