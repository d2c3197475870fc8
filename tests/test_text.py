import bz2
import gzip
import lzma
import random

import pytest

from teachsel import TeachselError
from teachsel.formats.segmented import find_marker, join
from teachsel.formats.text import read_lines, read_parallel, split_words
from teachsel.formats.tsv import read_tsv

LINES = ["one\rline", "a\x85b\u2028c\x0cd", "", "tab\there ||| <s> [red]\u00a0x"]


@pytest.mark.parametrize("start", ["", "\ufeff"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("closed", [True, False])
def test_only_a_line_feed_ends_a_line(tmp_path, start, newline, closed):
    (tmp_path / "f").write_bytes((start + newline.join(LINES) + newline * closed).encode())
    assert read_lines(tmp_path / "f") == LINES


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed_files_are_read_and_truncated_ones_named(tmp_path, suffix, module):
    path, content = tmp_path / f"f.{suffix}", module.compress("\n".join(LINES).encode())
    path.write_bytes(content)
    assert read_lines(path) == LINES
    path.write_bytes(content[:-12])
    with pytest.raises(TeachselError, match=f"Cannot read .*f.{suffix}"):
        read_lines(path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"\xef\xbb\xbfa\nb\n\xe4\n", "line 3: not UTF-8"),
        ("a\nb\n".encode("utf-16"), "line 1: not UTF-8"),
        ("a\nb\n".encode("utf-16-le"), "line 1: a NUL byte"),
        (b"a\rb\r", "CR alone"),
    ],
)
def test_other_encodings_are_refused(tmp_path, content, message):
    (tmp_path / "f").write_bytes(content)
    with pytest.raises(TeachselError, match=message):
        read_lines(tmp_path / "f")


def test_unequal_files_are_named_with_their_counts(tmp_path):
    (tmp_path / "a").write_text("1\n2\n")
    (tmp_path / "b").write_text("1\n")
    with pytest.raises(TeachselError, match=r"a has 2 lines but .*b has 1"):
        read_parallel(tmp_path / "a", tmp_path / "b")


def test_real_file_with_a_next_line_character(data):
    assert len(read_lines(data / "newstest/newstest2009.de")) == 2525


def test_a_no_break_space_is_part_of_a_word():
    assert split_words(" a\u00a0b\tc  d") == ["a\u00a0b", "c", "d"]


def test_segmented_text_is_recognised_and_joined():
    assert find_marker(["un@@ done", "plain"]) == "@@"
    assert find_marker(["▁un done"]) == "▁"
    assert find_marker(["@@", *["plain text"] * 10]) is None
    assert join(["un@@ do@@ ne it@@"], "@@") == ["undone it"]
    assert join(["▁un done ▁it"], "▁") == ["undone it"]


def test_joining_undoes_subword_nmt(data):
    segmented = read_lines(data / "formats/subword-nmt/text.bpe.en")
    assert join(segmented, find_marker(segmented)) == read_lines(
        data / "formats/subword-nmt/text.en"
    )


SOURCES, TARGETS = ['He said "hi", twice', "Go on"], ["Er sagte es", "Geh weiter"]


@pytest.mark.parametrize(
    "content",
    [
        'He said "hi", twice\tEr sagte es\nGo on\tGeh weiter\n\n',
        'en\tde\nHe said "hi", twice\tEr sagte es\nGo on\tGeh weiter',
        'My corpus\nv2\t\n\n"de"\t"en"\nEr sagte es\tHe said "hi", twice\nGeh weiter\tGo on',
        'id\tDE\tEN\n1\tEr sagte es\tHe said "hi", twice\n2\tGeh weiter\tGo on\n',
        'He said "hi", twice\tEr sagte es\tCC-BY\nGo on\tGeh weiter\tCC-BY\n',
        '"He said ""hi"", twice"\tEr sagte es\r\nGo on\tGeh weiter\r\n',
    ],
    ids=["plain", "header", "titles", "reordered", "extra column", "spreadsheet"],
)
def test_tsv_as_people_save_it(tmp_path, content):
    (tmp_path / "f").write_bytes(content.encode())
    assert read_tsv(tmp_path / "f", "en", "de", None)[:2] == (SOURCES, TARGETS)


def test_tsv_keeps_sentences_that_are_in_quotation_marks(tmp_path):
    (tmp_path / "f").write_text('"Hi"\t"Hallo"\nGo, now\tGeh\nStop\tHalt\n')
    assert read_tsv(tmp_path / "f", "en", "de", None)[0][0] == '"Hi"'


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a b\tc d\nno tab\n", "line 2: no tab"),
        ("a b\tc d\ne\tf\tg\n", "line 2: 3 columns"),
        ("1\ta b\t2\tc d\n3\te f\t4\tg h\n", "corpus.columns"),
    ],
)
def test_ambiguous_tsv_is_refused(tmp_path, content, message):
    (tmp_path / "f").write_text(content)
    with pytest.raises(TeachselError, match=message):
        read_tsv(tmp_path / "f", "en", "de", None)


def test_tsv_columns_can_be_named(tmp_path):
    (tmp_path / "f").write_text("1\ta b\t2\tc d\n")
    assert read_tsv(tmp_path / "f", "en", "de", (2, 4)) == (["a b"], ["c d"], 1)


def test_random_bytes_give_lines_or_a_clear_error(tmp_path):
    rng, outcomes = random.Random(0), set()
    for _ in range(300):
        content = bytes(rng.choices(b'ab \t\n\n\r"\xc3\xa4', k=rng.randrange(12)))
        (tmp_path / "f").write_bytes(content)
        try:
            source, target, _ = read_tsv(tmp_path / "f", "en", "de", None)
            outcomes.add(len(source) == len(target))
        except TeachselError:
            outcomes.add("refused")
    assert outcomes == {True, "refused"}
