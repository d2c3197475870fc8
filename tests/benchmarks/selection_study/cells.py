"""The finished cells, one to a line. Several processes may add to them."""

import json
import tempfile
from pathlib import Path

from filelock import FileLock

from teachsel.store.files import writing

_FILE = Path(__file__).with_name("cells.json")


def name(corpus, arm, times, seed, recipe=""):
    return f"{corpus} {arm} {times}x seed {seed} {recipe}".strip()


def load():
    return json.loads(_FILE.read_text()) if _FILE.exists() else {}


def add(key, **facts):
    with FileLock(Path(tempfile.gettempdir(), "teachsel-cells.lock")), writing(_FILE) as staging:
        rounded = json.loads(json.dumps(facts), parse_float=lambda x: round(float(x), 3))
        entries = sorted((load() | {key: rounded}).items())
        lines = ",\n".join(f"{json.dumps(key)}: {json.dumps(value)}" for key, value in entries)
        staging.write_text(f"{{\n{lines}\n}}\n")
