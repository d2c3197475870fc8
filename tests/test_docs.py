"""The manual's commands, settings, functions and links are the product's."""

import ast
import inspect
import re
import shlex
from pathlib import Path

import pytest
import typer

import teachsel
from teachsel.cli.main import app
from teachsel.settings.merging import build_settings, parse_assignments, values_of
from teachsel.settings.schema import Settings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(language):
    texts = (page.read_text(encoding="utf-8") for page in PAGES)
    return [x for text in texts for x in re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)]


def commands():
    lines = (line for block in blocks("sh") for line in block.replace("\\\n", "").splitlines())
    return [
        found[1] for line in lines if (found := re.search(r"\bteachsel (.*?)(?: [>#] .*)?$", line))
    ]


@pytest.mark.parametrize("line", commands())
def test_a_command_parses_and_its_settings_are_valid(line):
    command, words = typer.main.get_command(app), shlex.split(line)
    while hasattr(command, "commands"):
        command = command.commands[words.pop(0)]
    given = command.make_context("teachsel", words).params
    assert build_settings(parse_assignments(given.get("sets") or []))
    assert given.get("recipe") in (None, "my.toml", *teachsel.list_recipes())


@pytest.mark.parametrize("code", blocks("python"))
def test_python_examples_call_what_exists(code):
    calls = [node for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Call)]
    ours = [call for call in calls if ast.unparse(call.func).startswith("teachsel.")]
    assert ours or "ctranslate2" in code
    for call in ours:
        signature = inspect.signature(getattr(teachsel, call.func.attr))
        signature.bind(*call.args, **{keyword.arg: None for keyword in call.keywords})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_settings_and_links_exist(page):
    text, known = page.read_text(encoding="utf-8"), values_of(Settings())
    sections = "|".join({name.partition(".")[0] for name in known if "." in name})
    assert set(re.findall(rf"`((?:{sections})\.[a-z_\d]+)[ `=]", text)) <= set(known)
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / target if target else page
        assert linked.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", x).lower().replace(" ", "-") for x in headings]
