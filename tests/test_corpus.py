import pytest
from helpers import write_pairs

import teachsel
from teachsel import TeachselError
from teachsel.corpus.dataset import Dataset
from teachsel.corpus.pairing import check_pairing, find_shift
from teachsel.corpus.reading import read_corpus
from teachsel.corpus.synthetic import generate
from teachsel.corpus.vocabularies import Vocabularies
from teachsel.formats.text import read_lines
from teachsel.formats.token_arrays import UNK, Sentences
from teachsel.settings.schema import Data
from teachsel.store.run_folder import RunFolder

TEXT = generate(600)["train"]
ODD = ["，？…½ ﬁ", "a\tb ||| c\u00a0d", "<s> </s> <unk> <pad> [red]", "unseen 猫"]


def prepared(corpus, out, **options):
    run = teachsel.prepare(corpus, **{"source": "en", "target": "de", "out": out, **options})
    return Dataset(RunFolder.open(run).result("data"))


@pytest.mark.parametrize("subwords", ["bpe", "unigram"])
def test_odd_text_survives_subwords(subwords):
    words = Vocabularies.learn([TEXT.source, ODD[:3]], [TEXT.target], Data(subwords=subwords))
    encoded = words.encode("source", ODD)
    assert words.source.decode(encoded) == ODD
    assert encoded.tokens.min() > UNK
    assert words.source.size < 4000


def test_literal_symbols_are_words_and_unknown_words_print_as_unk():
    words = Vocabularies.learn([["<s> </s> a"]], [["b"]], Data(subwords="none"))
    encoded = words.encode("source", ["<s> </s> zzz"])
    assert encoded.tokens[:2].min() > UNK
    assert words.source.decode(encoded) == ["<s> </s> <unk>"]


def test_decoding_never_breaks_a_line():
    subwords = Vocabularies.learn([TEXT.source], [TEXT.target], Data()).target
    (line,) = subwords.decode(Sentences.from_lists([range(subwords.size)]))
    assert not {"\n", "\r"} & set(line)


def test_a_vocabulary_too_small_for_the_alphabet_grows():
    characters = ["".join(map(chr, range(0x4E00 + i, 0x4E10 + i))) for i in range(300)]
    words = Vocabularies.learn([characters], [characters], Data(vocabulary_size=100))
    assert words.source.decode(words.encode("source", characters)) == characters


def test_segmented_text_is_kept_and_joined_for_scoring(tmp_path):
    target = [f"{line[:1]}@@ {line[1:]}" for line in TEXT.target]
    data = prepared(write_pairs(tmp_path / "c", TEXT.source, target), tmp_path / "run")
    lines = data.lines("train", "target")
    assert data.tokens("target").lengths.tolist() == [len(line.split()) for line in lines]
    assert set(data.joined("dev", "target")) <= set(TEXT.target)


def test_separate_lowercased_vocabularies_leave_references_alone(tmp_path):
    target = [line.upper() for line in TEXT.target]
    overrides = {"data.joint_vocabulary": False, "data.lowercase": True}
    corpus = write_pairs(tmp_path / "c", TEXT.source, target)
    data = prepared(corpus, tmp_path / "run", overrides=overrides)
    assert not data.vocabularies.joint
    assert data.vocabularies.target.decode(data.tokens("target"))[0].islower()
    assert set(data.lines("dev", "target")) <= set(target)


def test_every_dropped_line_is_listed(tmp_path):
    dev = write_pairs(tmp_path / "dev", ["A dev line", ""], ["x", "y"])
    faults = [("", "x"), ("w " * 300, "w " * 300), ("de", "la " * 30), ("a  DEV line", "z z")]
    source, target = (list(side) for side in zip(*faults, strict=True))
    corpus = write_pairs(tmp_path / "c", [*source, *TEXT.source], [*target, *TEXT.target])
    data = prepared(corpus, tmp_path / "run", dev=dev)
    assert read_lines(data.folder / "dropped.tsv") == [
        "line\treason", "1\tempty", "2\ttoo long", "3\tlength ratio", "4\tsource is in dev",
    ]  # fmt: skip
    assert sum(data.summary["pairs"].values()) == 600 + 2
    assert data.lines("dev", "source") == ["A dev line", ""]


def test_no_source_lands_in_two_parts_and_the_seed_decides(tmp_path):
    corpus = write_pairs(tmp_path / "c", [*TEXT.source] * 2, [*TEXT.target] * 2)
    first, same, other = (
        prepared(corpus, tmp_path / str(i), seed=s) for i, s in enumerate((1, 1, 2))
    )
    parts = [set(first.lines(part, "source")) for part in ("train", "dev", "test", "held-out")]
    assert sum(map(len, parts)) == len(set(TEXT.source))
    assert first.summary["pairs"]["held-out"] == 120
    assert (
        same.lines("dev", "source") == first.lines("dev", "source") != other.lines("dev", "source")
    )


def test_tsv_and_prefix_give_the_same_data(tmp_path):
    rows = ["en\tde", *map("\t".join, zip(TEXT.source, TEXT.target, strict=True))]
    (tmp_path / "c.tsv").write_bytes(("\ufeff" + "\r\n".join(rows)).encode())
    plain = prepared(write_pairs(tmp_path / "c", TEXT.source, TEXT.target), tmp_path / "a")
    assert prepared(tmp_path / "c.tsv", tmp_path / "b").folder.name == plain.folder.name


@pytest.mark.parametrize("shift", [1, 2, 25])
def test_a_shifted_side_stops_the_run_unless_overridden(tmp_path, shift):
    target = [*TEXT.target[:300], *TEXT.target[300 + shift :], *TEXT.target[:shift]]
    start, found = find_shift(TEXT.source, target)
    assert found == -shift
    assert abs(start - 300) <= shift + 3
    corpus = write_pairs(tmp_path / "c", TEXT.source, target)
    with pytest.raises(TeachselError, match=f"from about line {start + 1}"):
        prepared(corpus, tmp_path / "run")
    assert not (tmp_path / "run").exists()
    prepared(corpus, tmp_path / "run", overrides={"corpus.check_pairing": False})


def test_a_corpus_sorted_by_length_is_not_shifted():
    pairs = sorted(zip(TEXT.source, TEXT.target, strict=True), key=lambda pair: len(pair[0]))
    assert find_shift(*map(list, zip(*pairs, strict=True))) is None


@pytest.mark.parametrize(
    "corpus",
    [
        "enja/train en ja",
        "multi30k/train en de",
        "tatoeba-en-de/train en de",
        "tatoeba-en-ru/all.tsv en ru",
        "hansards/train en fr",
        "newstest/newstest2009 en de",
        "newstest/newstest2014 en de",
    ],
)
def test_real_corpora_pass_and_fail_once_shifted(data, corpus):
    path, source, target = corpus.split()
    text = read_corpus(data / path, source, target)
    check_pairing(text)
    middle = len(text) // 2
    start, _ = find_shift(text.source, [*text.target[:middle], *text.target[middle + 1 :], "x"])
    assert abs(start - middle) <= 10


def test_too_small_a_corpus_is_explained(tmp_path):
    with pytest.raises(TeachselError, match="none is left for the"):
        prepared(write_pairs(tmp_path / "c", ["a b"] * 50, ["c d"] * 50), tmp_path / "run")


def test_a_missing_tokeniser_is_reported_by_prepare(tmp_path, monkeypatch):
    monkeypatch.setattr("sacrebleu.tokenizers.tokenizer_ja_mecab.MeCab", None)
    target = [line.replace(" ", "") for line in TEXT.target]
    corpus = write_pairs(tmp_path / "c", TEXT.source, target, ("en", "ja"))
    with pytest.raises(TeachselError, match=r"pip install 'sacrebleu\[ja\]'"):
        prepared(corpus, tmp_path / "run", target="ja")
