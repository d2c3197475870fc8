import random

import numpy as np
import pytest

import teachsel
from teachsel.analysis.alignment import WordAligner
from teachsel.formats.text import read_lines, write_lines
from teachsel.formats.token_arrays import Sentences
from teachsel.formats.word_ids import WordIds
from teachsel.smt.symmetrize import grow_diag_final_and

SOURCE = [line.split() for line in ("a b c d e f g h", "a c e b d f", "h a b c d e g", "b d")]
TARGET = [line.split() for line in ("s t u v w x y z", "s u w t v x z", "s t u v w y", "t v v z z")]


def pharaoh(links):
    return " ".join(f"{i}-{j}" for i, j in links)


def numbered(source, target, known=(SOURCE, TARGET)):
    return WordIds(known[0]).encode(source), WordIds(known[1]).encode(target)


def random_pairs(seed):
    rng = random.Random(seed)
    text = [[rng.choices("abcdefghijk", k=rng.randint(0, 9)) for _ in range(200)] for _ in "st"]
    return numbered(*text, known=text)


def merged(forward, reverse):
    """From each target's source position and each source's target position."""
    ends = np.array([0, len(reverse)]), np.array([0, len(forward)])
    links, _ = grow_diag_final_and(np.array(forward, np.int32), np.array(reverse, np.int32), *ends)
    return list(map(tuple, links.tolist()))


def test_small_corpus_aligns_as_fast_align_does():
    aligner = WordAligner(*numbered(SOURCE, TARGET))
    assert "".join(aligner.align(*numbered(SOURCE, TARGET), "forward").pharaoh()).splitlines() == [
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
    pairs = random_pairs(0)
    one, four = (WordAligner(*pairs, threads) for threads in (1, 4))
    assert one.forward.tension == four.forward.tension
    assert one.align(*pairs, "symmetric").to_lists() == four.align(*pairs, "symmetric").to_lists()


@pytest.mark.parametrize("seed", range(3))
def test_links_lie_within_their_pair_and_merging_lies_between_the_directions(seed):
    source, target = random_pairs(seed)
    aligner = WordAligner(source, target)
    found = (
        aligner.align(source, target, x).to_lists() for x in ("forward", "reverse", "symmetric")
    )
    for n, (forward, reverse, both) in enumerate(zip(*found, strict=True)):
        assert all(i < len(source[n]) and j < len(target[n]) for i, j in forward + reverse)
        assert len({j for _, j in forward}) == len(forward)
        assert len({i for i, _ in reverse}) == len(reverse)
        assert set(forward) & set(reverse) <= set(both) <= set(forward) | set(reverse)


def test_unseen_words_and_empty_sides_get_no_links():
    pairs = numbered([["?", "b"], [], ["a"]], [["t", "!"], ["s"], []])
    links = WordAligner(*numbered(SOURCE, TARGET)).align(*pairs, "symmetric")
    assert links.to_lists() == [[(1, 0)], [], []]


def test_growing_takes_neighbours_and_the_final_step_needs_two_free_words():
    forward, reverse = [0, 1, -1, -1, 0, 5, -1, -1], [0, -1, -1, -1, -1, 7]
    assert merged(forward, reverse) == [(0, 0), (1, 1), (5, 5)]
    assert merged([], []) == []


def test_command_prints_a_line_for_every_line(cli, tmp_path):
    (tmp_path / "s").write_text("a ||| b\n\na\n")
    (tmp_path / "t").write_text("x ||| y\nz\nx\n")
    result = cli("align", tmp_path / "s", tmp_path / "t", "--symmetrize")
    assert result.out == "0-0 1-1 2-2\n\n0-0\n"
    assert "1 line(s) have an empty side" in result.err


def test_a_line_that_is_no_sentence_is_refused(cli, tmp_path):
    (tmp_path / "s").write_text("a\n" + "a " * 5000)
    assert "line 2: 5000 words" in cli("align", tmp_path / "s", tmp_path / "s", code=2).err


def test_an_id_beyond_the_training_text_is_an_unseen_word():
    text = Sentences.from_lists([[0, 1], [1, 2], [2, 0], [0], [1], [2]])
    aligner = WordAligner(text, text)
    for unseen in (-1, 3, 4, 10**6):
        new = Sentences.from_lists([[0, unseen, 2]])
        assert aligner.align(new, new, "symmetric").to_lists() == [[(0, 0), (2, 2)]]
