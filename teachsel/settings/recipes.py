"""Recipes: TOML files of settings, shipped or the user's own."""

import tomllib
from pathlib import Path
from typing import Any

import tomli_w

from teachsel.errors import TeachselError
from teachsel.settings.merging import build_settings, flatten
from teachsel.settings.schema import Section

_PACKAGE = Path(__file__).parents[1]
# Inside the package in a wheel, and beside it in a checkout.
_SHIPPED = next(
    path for path in (_PACKAGE / "recipes", _PACKAGE.parent / "recipes") if path.is_dir()
)
CORPUS_PATHS = ("corpus.train", "corpus.dev", "corpus.test", "corpus.held_out")
_PATH_LISTS = ("corpus.extra", "corpus.bpe_codes", "corpus.sentencepiece", "analysis.lm")


def _shipped() -> dict[str, Path]:
    return {path.stem: path for path in sorted(_SHIPPED.glob("*.toml"))}


def list_recipes() -> dict[str, str]:
    """Each shipped recipe's name and description."""
    return {name: load_recipe(name)["description"] for name in _shipped()}


def choose_recipe(pairs: int, gpu: bool) -> str:
    if gpu:
        return "gpu-small" if pairs < 1_000_000 else "gpu-base"
    return "cpu-tiny" if pairs < 10_000 else "cpu-small" if pairs < 300_000 else "cpu-medium"


def load_recipe(name: str) -> dict[str, Any]:
    """The values that a recipe sets. Its corpus paths are relative to its file."""
    path = _shipped().get(name, Path(name))
    if not path.is_file():
        raise TeachselError(
            f"No recipe {name!r}. Give a TOML file or one of: {', '.join(_shipped())}."
        )
    try:
        values = flatten(tomllib.loads(path.read_text(encoding="utf-8-sig")))
        build_settings(values)
    except UnicodeDecodeError:
        raise TeachselError(f"{path} is not UTF-8. Save the file as UTF-8.") from None
    except (tomllib.TOMLDecodeError, TeachselError) as error:
        raise TeachselError(f"{path}: {error}") from None
    downloaded = {x: values[x] for x in CORPUS_PATHS if x in values and "corpus.url" in values}
    return with_paths_from(path.parent.resolve(), values) | downloaded


def with_paths_from(folder: Path, values: dict[str, Any]) -> dict[str, Any]:
    """With every path made absolute. A single path may stand for a list of one."""
    single = (*CORPUS_PATHS, "fairseq.environment")
    paths: dict[str, Any] = {x: str(folder / str(values[x])) for x in single if values.get(x)}
    for name in filter(values.get, _PATH_LISTS):
        several = values[name] if isinstance(values[name], list | tuple) else [values[name]]
        paths[name] = [str(folder / str(path)) for path in several]
    return values | paths


def explain_recipe(name: str) -> str:
    """The recipe as TOML, with every setting and what it does."""
    return "\n".join(_explain(build_settings(load_recipe(name))))


def _explain(section: Section) -> list[str]:
    lines = []
    for name, value in section:
        if isinstance(value, Section):
            lines += ["", f"[{name}]", *_explain(value)]
            continue
        lines.append(f"# {type(section).model_fields[name].description}")
        if value is None or value == {}:
            lines.append(f"# {name} =")
        elif isinstance(value, dict):
            lines += [f"{name}.{line}" for line in tomli_w.dumps(value).splitlines()]
        else:
            lines.append(tomli_w.dumps({name: value}).rstrip())
    return lines
