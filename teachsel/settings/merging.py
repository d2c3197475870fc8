"""Settings from layers of values, with errors that name the setting."""

import difflib
import tomllib
from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import ValidationError

from teachsel.errors import TeachselError
from teachsel.settings.schema import Section, Settings

# Values by dotted name, such as {"teacher.steps": 100}.
Values = Mapping[str, Any]
_SECTIONS = {name for name, value in Settings() if isinstance(value, Section)}


def flatten(nested: Mapping[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in nested.items():
        if isinstance(value, Mapping):
            flat |= {f"{name}.{inner}": setting for inner, setting in value.items()}
        else:
            flat[name] = value
    return flat


def values_of(settings: Settings) -> dict[str, Any]:
    return flatten(settings.model_dump(mode="json"))


def stored_settings(nested: Mapping[str, Any]) -> Settings:
    """A run's settings. Those added since it was stored keep it working as it did."""
    before = {name: x.before_additions() for name, x in Settings() if isinstance(x, Section)}
    return build_settings(flatten(before) | flatten(nested))


def keeping_old_defaults(asked: Settings, stored: Settings) -> Settings:
    """Where a default differs between releases, a run keeps its value unless it is named."""
    kept = {
        f"{name}.{setting}": getattr(getattr(stored, name), setting)
        for name, section in asked
        if isinstance(section, Section)
        for setting, before in section.before_additions().items()
        if setting not in section.model_fields_set and getattr(section, setting) != before
    }
    return changed(asked, kept)


def changed(settings: Settings, values: Values) -> Settings:
    return build_settings(values_of(settings) | dict(values))


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """`name=value` texts. A value is TOML, or else a bare word."""
    values = {}
    for assignment in assignments:
        name, equals, text = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise TeachselError(f"--set {assignment}: write name=value, as in teacher.steps=4000.")
        try:
            values[name] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            values[name] = text
    return values


def build_settings(values: Values) -> Settings:
    known = values_of(Settings())
    nested: dict[str, Any] = {section: {} for section in _SECTIONS}
    for name, value in _with_tables_joined(values, known).items():
        if name not in known:
            (nearest,) = difflib.get_close_matches(name, known, n=1, cutoff=0)
            raise TeachselError(f"There is no setting {name!r}. Did you mean {nearest}?")
        section, _, inner = name.rpartition(".")
        (nested[section] if section else nested)[inner] = value
    try:
        return Settings(**nested)
    except ValidationError as error:
        problem = error.errors()[0]
        name = ".".join(map(str, problem["loc"][:2]))
        given = f" = {values[name]!r}" if name in values else ""
        reason = problem["msg"].removeprefix("Value error, ")
        where = f"Setting {name}{given}" if name else "Settings"
        raise TeachselError(f"{where}: {reason}.") from None


def _with_tables_joined(values: Values, known: Values) -> dict[str, Any]:
    """A name such as workers.slurm.partition sets one entry of a setting that is a table."""
    joined = dict(values)
    for name in values:
        table, _, entry = name.rpartition(".")
        if isinstance(known.get(table), dict):
            joined[table] = {**joined.get(table, {}), entry: joined.pop(name)}
    return joined
