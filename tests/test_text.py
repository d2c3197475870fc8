import bz2
import gzip
import lzma
import random
import tracemalloc

import numpy as np
import pytest

from teachsel import TeachselError
from teachsel.formats.line_file import LineFile
from teachsel.formats.segmented import find_marker, join
from teachsel.formats.text import read_lines, read_parallel, split_words
from teachsel.formats.tsv import read_tsv
from teachsel.formats.word_ids import WordIds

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
    assert list(map(list, read_tsv(tmp_path / "f", "en", "de", None)[:2])) == [SOURCES, TARGETS]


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
    source, target, first_line = read_tsv(tmp_path / "f", "en", "de", (2, 4))
    assert (list(source), list(target), first_line) == (["a b"], ["c d"], 1)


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


@pytest.mark.parametrize("header", ["English\tGerman", "english\tDeutsch", "SRC\tTGT"])
def test_a_header_may_name_the_languages_in_words(tmp_path, header):
    (tmp_path / "f").write_text(f"{header}\na b\tc d\n")
    source, target, first_line = read_tsv(tmp_path / "f", "en", "de", None)
    assert (list(source), list(target), first_line) == (["a b"], ["c d"], 2)


@pytest.mark.parametrize("seed", range(20))
def test_every_reader_sees_the_same_lines_wherever_a_chunk_ends(tmp_path, monkeypatch, seed):
    monkeypatch.setattr("teachsel.formats.text.LONGEST_LINE_BYTES", 50)
    monkeypatch.setattr("teachsel.formats.line_file._BLOCK_LINES", 7)
    rng, path = random.Random(seed), tmp_path / "f"
    lines = ["".join(rng.choices("ab \té語\x85\x0c\xa0", k=rng.randrange(15))) for _ in range(60)]
    path.write_bytes("".join(line + rng.choice(["\n", "\r\n"]) for line in lines).encode())
    on_disk, order = LineFile.read(path), rng.choices(range(60), k=20)
    assert read_lines(path) == list(on_disk) == lines
    assert (
        list(on_disk[np.array(order)]) == [on_disk[i] for i in order] == [lines[i] for i in order]
    )
    ids, numbered = WordIds.read(path)
    assert [[ids.words[i] for i in x] for x in numbered.to_lists()] == list(map(split_words, lines))


def test_an_endless_line_is_refused_without_being_read(tmp_path):
    with gzip.open(tmp_path / "f.gz", "wb", compresslevel=1) as file:
        file.writelines([b"one\ntwo\n", *["語".encode() * 1_000_000] * 20])
    tracemalloc.start()
    with pytest.raises(TeachselError, match="line 3: over 1,000,000 bytes"):
        read_lines(tmp_path / "f.gz")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000_000
