import random

import pytest

import teachsel
from teachsel.analysis.alignment import WordAligner
from teachsel.formats.text import read_lines, write_lines
from teachsel.smt.symmetrize import grow_diag_final_and

SOURCE = [line.split() for line in ("a b c d e f g h", "a c e b d f", "h a b c d e g", "b d")]
TARGET = [line.split() for line in ("s t u v w x y z", "s u w t v x z", "s t u v w y", "t v v z z")]


def pharaoh(links):
    return " ".join(f"{i}-{j}" for i, j in links)


def test_small_corpus_aligns_as_fast_align_does():
    aligner = WordAligner(SOURCE, TARGET)
    assert list(map(pharaoh, aligner.align(SOURCE, TARGET, "forward"))) == [
        "0-0 1-1 2-2 3-3 4-4 5-5 6-6 7-7",
        "0-0 1-1 2-2 3-3 3-4 5-5 4-6",
        "1-0 2-1 3-2 2-3 5-4 6-5",
        "0-0 0-1 0-2 1-3 1-4",
    ]
    assert aligner.forward.tension == pytest.approx(1.83457, abs=1e-5)


@pytest.mark.parametrize(
    ("direction", "name"),
    [("forward", "forward"), ("reverse", "reverse"), ("symmetric", "grow-diag-final-and")],
)
def test_links_are_fast_aligns_on_real_text(data, tmp_path, direction, name):
    for language in ("en", "ja"):
        write_lines(tmp_path / language, read_lines(data / f"enja/train.{language}")[:10_000])
    found = map(pharaoh, teachsel.align(tmp_path / "en", tmp_path / "ja", direction))
    ours, theirs = (
        {(number, link) for number, line in enumerate(lines) for link in line.split()}
        for lines in (found, read_lines(data / f"expected/enja-10k.{name}.align"))
    )
    assert len(ours & theirs) / len(ours | theirs) >= 0.995


def test_thread_count_changes_nothing():
    rng = random.Random(0)
    source, target = (
        [rng.choices("abcdefghijk", k=rng.randint(1, 9)) for _ in range(200)] for _ in "st"
    )
    one, four = (WordAligner(source, target, threads) for threads in (1, 4))
    assert one.forward.tension == four.forward.tension
    assert one.align(source, target, "symmetric") == four.align(source, target, "symmetric")


def test_unseen_words_and_empty_sides_get_no_links():
    links = WordAligner(SOURCE, TARGET).align(
        [["?", "b"], [], ["a"]], [["t", "!"], ["s"], []], "symmetric"
    )
    assert links == [[(1, 0)], [], []]


def test_growing_takes_neighbours_and_the_final_step_needs_two_free_words():
    forward, reverse = {(0, 0), (1, 1), (0, 4), (5, 5)}, {(0, 0), (5, 7)}
    assert grow_diag_final_and(forward, reverse) == [(0, 0), (1, 1), (5, 5)]


def test_command_prints_a_line_for_every_line(cli, tmp_path):
    (tmp_path / "s").write_text("a ||| b\n\na\n")
    (tmp_path / "t").write_text("x ||| y\nz\nx\n")
    result = cli("align", tmp_path / "s", tmp_path / "t", "--symmetrize")
    assert result.out == "0-0 1-1 2-2\n\n0-0\n"
    assert "1 line(s) have an empty side" in result.err
