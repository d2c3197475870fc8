"""What the user asked for, as settings: a recipe, then the options, then the overrides."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, TypedDict

from teachsel.settings.merging import build_settings
from teachsel.settings.recipes import CORPUS_PATHS, load_recipe
from teachsel.settings.schema import Settings

StrPath = str | PathLike[str]
_WHERE_THE_CORPUS_IS = (*CORPUS_PATHS, "corpus.url", "corpus.sha256", "corpus.synthetic_pairs")


class Changes(TypedDict, total=False):
    """Changes to a run's settings. `overrides` holds settings by their dotted names."""

    overrides: Mapping[str, Any]
    device: str | None
    seed: int | None
    exact: bool


class Options(Changes, total=False):
    """The options of `prepare` and `select`."""

    source: str | None
    target: str | None
    dev: StrPath | None
    test: StrPath | None
    out: StrPath | None
    recipe: StrPath | None
    profile_only: bool


def changed_values(options: Changes) -> dict[str, Any]:
    given: Mapping[str, Any] = options
    named = {
        "corpus.source": given.get("source"),
        "corpus.target": given.get("target"),
        "corpus.dev": given.get("dev"),
        "corpus.test": given.get("test"),
        "device": given.get("device"),
        "seed": given.get("seed"),
        "decoding.exact": given.get("exact") or None,
        "search.profile_only": given.get("profile_only") or None,
    }
    values = {name: value for name, value in named.items() if value is not None}
    values |= given.get("overrides", {})
    return values | {key: _absolute(values[key]) for key in CORPUS_PATHS if values.get(key)}


def requested_settings(corpus: StrPath | None, recipe: str | None, options: Options) -> Settings:
    values = load_recipe(recipe) if recipe else {}
    if corpus:
        values = {name: value for name, value in values.items() if name not in _WHERE_THE_CORPUS_IS}
        values["corpus.train"] = _absolute(corpus)
    values |= changed_values(options)
    # Stored, so that a later change of seed keeps the splits.
    values.setdefault("data.seed", build_settings(values).seed)
    return build_settings(values)


def _absolute(path: StrPath) -> str:
    return str(Path(str(path)).absolute())
