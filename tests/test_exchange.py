"""Other toolkits' files, with no fairseq installed."""

import json
import random
import shutil
import struct
import subprocess
from argparse import Namespace

import ctranslate2
import pytest
import sentencepiece
import torch
from helpers import TINY, as_options, write_corpus, write_pairs

import teachsel
from teachsel import TeachselError
from teachsel.corpus.binarized import read_splits, read_vocabularies
from teachsel.corpus.dataset import Dataset
from teachsel.corpus.segmenters import BpeCodes
from teachsel.corpus.synthetic import generate
from teachsel.engines.hardware import Hardware
from teachsel.engines.model_folder import Blueprint, load_weights
from teachsel.engines.translator import Translator
from teachsel.formats.data_bin import read_dictionary, read_tokens, write_tokens
from teachsel.formats.text import read_lines, write_lines
from teachsel.formats.token_arrays import Sentences
from teachsel.settings.schema import Corpus, Teacher
from teachsel.store.run_folder import RunFolder

LANGUAGES = {"source": "en", "target": "de"}


@pytest.fixture(scope="module")
def exported(finished_run, tmp_path_factory):
    """A data-bin, and three of the run's checkpoints in fairseq's format."""
    folder, run = tmp_path_factory.mktemp("exported"), RunFolder.open(finished_run)
    teachsel.export_fairseq(finished_run, folder / "bin")
    (folder / "saved").mkdir()
    for step, name in ((300, "checkpoint_1_300"), (400, "checkpoint2"), (600, "checkpoint_last")):
        teachsel.export_fairseq(run.checkpoints[step], folder / "model")
        shutil.copy(folder / "model/model.pt", folder / f"saved/{name}.pt")
    shutil.copy(folder / "saved/checkpoint2.pt", folder / "saved/checkpoint_best.pt")
    return folder


@pytest.fixture
def state(exported):
    return torch.load(exported / "saved/checkpoint_last.pt", weights_only=False)


@pytest.fixture
def import_(exported, tmp_path):
    def call(state, data=exported / "bin", **options):
        torch.save(state, tmp_path / "model.pt", **options)
        return teachsel.import_fairseq(tmp_path / "model.pt", data, out=tmp_path / "model")

    return call


def dev_sources(run):
    return Dataset(RunFolder.open(run).result("data")).lines("dev", "source")


def test_an_imported_run_goes_on_and_exports_its_own_dictionaries(
    exported, finished_run, tmp_path, cli
):
    run, students = tmp_path / "run", {k: v for k, v in TINY.items() if not k.startswith("teacher")}
    settings = as_options(students | {"student.steps": 8, "verdict.seeds": 1, "workers.most": 1})
    said = cli(
        "import", "fairseq", exported / "saved", "--data", exported / "bin", "-o", run, *settings
    ).err
    assert "Skipping checkpoint_best.pt" in said and "--unseen" in said
    assert "Everything is on the dev set" in " ".join(cli("select", run).out.split())
    report, native = teachsel.load_report(run), teachsel.load_report(finished_run)
    assert [x.bleu for x in report.checkpoints] == [x.bleu for x in native.checkpoints[-3:]]
    assert report.verdict and report.seconds["teacher"] is None
    teachsel.export_fairseq(run, tmp_path / "bin")
    for name in ("dict.en.txt", "dict.de.txt", "valid.en-de.de.bin", "train.en-de.en.bin"):
        assert (tmp_path / "bin" / name).read_bytes() == (exported / "bin" / name).read_bytes()

    text = generate(3100)["train"].take(slice(2900, None))
    unseen = write_pairs(tmp_path / "unseen", text.source, text.target)
    result = cli("select", run, "--unseen", unseen, "--profile-only")
    assert "unseen text you gave" in " ".join(result.out.split()) and "left out" in result.err
    assert "imported" in cli("select", run, "--set", "teacher.steps=5", code=2).err
    assert "imported" in cli("select", exported / "bin", "-o", run, code=2).err


def test_without_a_test_split_nothing_is_carved_to_stand_in(exported, tmp_path, cli):
    data = shutil.copytree(
        exported / "bin", tmp_path / "bin", ignore=shutil.ignore_patterns("test.*")
    )
    run = teachsel.import_fairseq(exported / "saved", data, out=tmp_path / "run")
    assert Dataset(RunFolder.open(run).result("data")).summary["pairs"]["test"] == 0
    assert "Give --test" in cli("select", run, "--set", "verdict.seeds=1", code=2).err


def test_a_data_bin_is_a_corpus(exported, finished_run, tmp_path):
    run = teachsel.prepare(exported / "bin", out=tmp_path / "run")
    assert teachsel.load_report(run).languages == ("en", "de")
    assert dev_sources(run) == dev_sources(finished_run)


def test_old_files_are_read(state, import_, finished_run):
    weights = state["model"]
    for name in [name for name in weights if "q_proj" in name]:
        parts = [weights.pop(name.replace("q_proj", f"{x}_proj")) for x in "qkv"]
        weights[name.replace("q_proj.", "in_proj_")] = torch.cat(parts)
    for name in [name for name in weights if name.startswith("encoder") and "_layer_norm" in name]:
        old = name.replace("self_attn_layer_norm", "layer_norms.0").replace(
            "final_layer_norm", "layer_norms.1"
        )
        weights[old] = weights.pop(name)
    del weights["decoder.output_projection.weight"]
    weights["encoder.embed_positions._float_tensor"] = torch.zeros(1)
    state["extra_state"]["meters"] = [random.Random(0), Namespace(sum=1)]
    model = import_(state, _use_new_zipfile_serialization=False)
    expected = load_weights(RunFolder.open(finished_run).checkpoints[600])
    torch.testing.assert_close(load_weights(model), expected, atol=0, rtol=0)


@pytest.mark.parametrize("zipped", [True, False])
def test_loading_runs_no_code_from_the_file(state, import_, tmp_path, zipped):
    class Payload:
        def __reduce__(self):
            return exec, (f"open({str(tmp_path / 'ran')!r}, 'w').close()",)

    state["extra_state"]["payload"] = Payload()
    assert import_(state, _use_new_zipfile_serialization=zipped).exists()
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("option", "value", "message"),
    [
        ("arch", "lstm_wiseman_iwslt_de_en", "architecture 'lstm_wiseman_iwslt_de_en'"),
        ("arch", "cmlm_transformer", "architecture 'cmlm_transformer'"),
        ("task", "multilingual_translation", "task 'multilingual_translation'"),
        ("activation_fn", "tanh", "--activation-fn 'tanh'"),
        ("cross_self_attention", True, "--cross-self-attention"),
        ("decoder_normalize_before", False, "differ in normalize-before"),
        ("encoder_attention_heads", 4, "differ in attention-heads"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(state, import_, option, value, message):
    setattr(state["args"], option, value)
    with pytest.raises(TeachselError, match=message):
        import_(state)


def test_the_direction_follows_from_the_dictionaries_if_nothing_names_it(
    state, import_, exported, tmp_path
):
    data = tmp_path / "bin"
    data.mkdir()
    lines = read_lines(exported / "bin/dict.en.txt")
    write_lines(data / "dict.zz.txt", [*lines, "its-own 1"])
    write_lines(data / "dict.aa.txt", lines)
    table = state["model"]["encoder.embed_tokens.weight"]
    state["model"]["encoder.embed_tokens.weight"] = torch.cat([table, table[:1]])
    state["args"].share_all_embeddings = False
    assert Blueprint.load(import_(state, data)).vocabularies.source.tokens[-1] == "its-own"


def test_weights_that_would_be_ignored_are_refused(state, import_):
    state["model"]["decoder.layers.0.c_attn"] = torch.ones(2)
    with pytest.raises(TeachselError, match=r"decoder\.layers\.0\.c_attn"):
        import_(state)


@pytest.mark.parametrize(
    ("change", "message"),
    [(lambda lines: lines[:-1], "target dictionary has"), (reversed, "two dictionaries differ")],
)
def test_a_mismatched_dictionary_is_refused(state, import_, exported, tmp_path, change, message):
    data = shutil.copytree(exported / "bin", tmp_path / "bin")
    write_lines(data / "dict.de.txt", change(read_lines(data / "dict.de.txt")))
    with pytest.raises(TeachselError, match=message):
        import_(state, data)


def mutated(content, rng):
    place = rng.choice([rng.randrange(len(content)), rng.randrange(min(len(content), 9000))])
    ending = rng.choice([b"", content[place + 1 :], content[place + 1 :], content[place:]])
    return content[:place] + rng.randbytes(rng.choice([1, 1, 4])) + ending


@pytest.mark.parametrize(
    "name", ["new.pt", "old.pt", "dict.en.txt", "valid.en-de.en.idx", "valid.en-de.de.bin"]
)
def test_mutated_files_are_read_or_refused(name, state, exported, tmp_path, mutations):
    data, rng = shutil.copytree(exported / "bin", tmp_path / "bin"), random.Random(name)
    for file, zipped in (("new.pt", True), ("old.pt", False)):
        torch.save(state, data / file, _use_new_zipfile_serialization=zipped)
    for split in data.glob("t*.en-de.*"):
        split.unlink()
    content, refused, corpus = (data / name).read_bytes(), 0, Corpus(**LANGUAGES)
    for _ in range(mutations):
        (data / name).write_bytes(mutated(content, rng))
        try:
            if name.endswith(".pt"):
                teachsel.import_fairseq(data / name, data, out=tmp_path / "model", **LANGUAGES)
            else:
                read_splits(data, corpus, read_vocabularies(data, corpus))
        except TeachselError:
            refused += 1
    assert refused > mutations / 4


def test_a_header_that_claims_too_much_is_refused_before_anything_is_allocated(tmp_path):
    write_tokens(tmp_path / "x", Sentences.from_lists([[4, 5]]), 10)
    index = (tmp_path / "x.idx").read_bytes()
    (tmp_path / "x.idx").write_bytes(index[:18] + struct.pack("<Q", 2**60) + index[26:])
    with pytest.raises(TeachselError, match="does not hold its"):
        read_tokens(tmp_path / "x", 10)


def test_a_real_data_bin_is_read_and_written_back_byte_for_byte(data, tmp_path):
    folder, corpus = data / "formats/data-bin", Corpus(source="de", target="en")
    words = read_vocabularies(folder, corpus)
    dev = read_splits(folder, corpus, words)["dev"]
    assert (len(dev), words.source_marker) == (7283, "@@")
    assert words.source.content == (folder / "dict.de.txt").read_bytes()
    for side, language in (("source", "de"), ("target", "en")):
        write_tokens(
            tmp_path / "x", words.encode(side, list(getattr(dev, side))), words.of(side).size
        )
        for suffix in ("bin", "idx"):
            expected = (folder / f"valid.de-en.{language}.{suffix}").read_bytes()
            assert (tmp_path / f"x.{suffix}").read_bytes() == expected


def test_a_dictionary_saved_on_windows_is_the_same_dictionary(tmp_path):
    (tmp_path / "d").write_bytes("\ufeffa 3\r\nb\xa0c 2\r\n\r\n".encode())
    assert read_dictionary(tmp_path / "d") == ["a 3", "b\xa0c 2"]


def test_real_codes_segment_as_subword_nmt_did(data):
    folder = data / "formats/subword-nmt"
    expected = [line.strip() for line in read_lines(folder / "text.bpe.en")]
    codes = BpeCodes.read(folder / "codes")
    assert codes.segment(read_lines(folder / "text.en")) == codes.segment(expected) == expected


def with_random_weights(folder, words, **shape):
    blueprint = Blueprint(Teacher(dim=32, ffn_dim=48, heads=2, **shape), words)
    folder.mkdir()
    weights = {
        name: x + 0.1 * torch.randn_like(x) for name, x in blueprint.build().state_dict().items()
    }
    blueprint.save(folder, weights, step=1)
    return folder


@pytest.mark.parametrize("kind", ["bpe_codes", "sentencepiece"])
def test_an_imported_model_takes_raw_or_segmented_text(kind, tmp_path):
    text, file = generate(300)["train"], tmp_path / "subwords"
    if kind == "bpe_codes":
        write_lines(file, ["#version: 0.2", "d e</w>", "l a", "a r", "e n</w>"])
        segment = BpeCodes.read(file).segment
    else:
        with file.open("wb") as model:
            options = {"model_writer": model, "vocab_size": 60, "minloglevel": 2}
            sentencepiece.SentencePieceTrainer.train(
                sentence_iterator=iter([*text.source, *text.target]), **options
            )
        pieces = sentencepiece.SentencePieceProcessor(str(file))

        def segment(lines):
            return [" ".join(x) for x in pieces.encode(list(lines), out_type=str)]

    corpus = write_pairs(tmp_path / "c", segment(text.source), segment(text.target))
    words = Dataset(
        RunFolder.open(teachsel.prepare(corpus, out=tmp_path / "run", **LANGUAGES)).result("data")
    ).vocabularies
    saved = teachsel.export_fairseq(
        with_random_weights(tmp_path / "ours", words), tmp_path / "saved"
    )
    options = {"source": "source", "target": "target", kind: [file]}
    model = teachsel.import_fairseq(saved / "model.pt", saved, out=tmp_path / "model", **options)
    raw = list(text.source[:5])
    expected = teachsel.translate(tmp_path / "ours", segment(raw), exact=True)
    assert teachsel.translate(model, raw, exact=True) == expected
    assert teachsel.translate(model, segment(raw), exact=True) == expected
    assert not any("@@ " in line or "▁" in line for line in expected)
    out = teachsel.export_ctranslate2(model, tmp_path / "ct2")
    assert next(out.glob("source.*")).read_bytes() == file.read_bytes()


def test_ctranslate2_decodes_the_exported_teacher_as_we_do(finished_run, tmp_path):
    lines = dev_sources(finished_run)
    out = teachsel.export_ctranslate2(finished_run, tmp_path / "ct2", step=600)
    results = ctranslate2.Translator(str(out), compute_type="float32").translate_batch(
        [x.split() for x in lines], beam_size=1
    )
    teacher = RunFolder.open(finished_run).checkpoints[600]
    assert [" ".join(x.hypotheses[0]) for x in results] == teachsel.translate(
        teacher, lines, beam=1, exact=True
    )


@pytest.mark.parametrize(
    "shape",
    [
        {"norm": "post", "tie": "none", "learned_positions": 300},
        {"activation": "gelu", "tie": "output", "embedding_norm": True, "scale_embeddings": False},
    ],
)
def test_ctranslate2_scores_every_variant_as_we_do_with_the_exported_tokeniser(shape, tmp_path):
    run = teachsel.prepare(write_corpus(tmp_path / "c", 300), out=tmp_path / "run", **LANGUAGES)
    data = Dataset(RunFolder.open(run).result("data"))
    model = with_random_weights(tmp_path / "model", data.vocabularies, **shape)
    out = teachsel.export_ctranslate2(model, tmp_path / "ct2")
    pieces = [
        sentencepiece.SentencePieceProcessor(str(out / f"{side}.model")).encode(
            data.lines("dev", side), out_type=str
        )
        for side in ("source", "target")
    ]
    theirs = ctranslate2.Translator(str(out), compute_type="float32").score_batch(*pieces)
    ours = Translator.load(model, Hardware.choose("cpu", "float32")).model.log_probabilities(
        *data.pairs("dev")
    )
    assert ours.tolist() == pytest.approx([x for each in theirs for x in each.log_probs], abs=1e-4)


def test_an_export_replaces_only_an_unchanged_export(finished_run, tmp_path, cli):
    out = tmp_path / "out"
    cli("export", "ctranslate2", finished_run, "-o", out)
    cli("export", "fairseq", finished_run, "-o", out)
    assert not (out / "model.bin").exists()
    assert json.loads((out / "manifest.json").read_text())["teachers"]
    (out / "notes.txt").write_text("mine")
    assert "notes.txt exists" in cli("export", "fairseq", finished_run, "-o", out, code=2).err
    assert "not empty" in cli("export", "fairseq", finished_run, "-o", tmp_path, code=2).err
    student = RunFolder.open(finished_run).student
    assert "vanilla" in cli("export", "ctranslate2", student, "-o", tmp_path / "new", code=2).err


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        ("export ctranslate2 model -o out", "pip install ctranslate2"),
        ("select --recipe demo --lm my.arpa", "pip install kenlm"),
        ("select --recipe demo --set workers.backend=slurm", "pip install submitit"),
        ("select --recipe demo --set engine=fairseq", "micromamba create"),
    ],
)
def test_a_missing_extra_is_named_before_any_work(arguments, remedy, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr("teachsel.extras.find_spec", lambda name: None)
    assert remedy in cli(*arguments.split(), code=2).err
    assert not list(tmp_path.iterdir())


def test_the_users_kenlm_model_scores_the_profiles(run, tmp_path, cli):
    kenlm = pytest.importorskip("kenlm")
    folder, arpa = RunFolder.open(run), tmp_path / "my.arpa"
    teachsel.LanguageModels(folder.result("data") / "held-out.target").write_arpa(arpa, 3)
    printed = cli("profile", run, "--lm", arpa).out
    assert "LM 3" in printed and "your own, and counts words" in " ".join(printed.split())
    lines = read_lines(RunFolder.open(run).result("profile") / "step-000600/dev.txt")
    expected = sum(map(kenlm.Model(str(arpa)).score, lines)) / sum(
        len(x.split()) + 1 for x in lines
    )
    report = teachsel.load_report(run)
    assert report.checkpoints[-1].lm == {
        "2": None,
        "3": pytest.approx(expected),
        "4": None,
        "5": None,
    }
    assert report.verdict
    arpa.write_bytes(b"\xff not a model\n")
    assert "not an ARPA or KenLM binary" in cli("profile", run, code=2).err


def test_a_binary_kenlm_model_of_subwords_scores_another_toolkits_output(tmp_path):
    kenlm = pytest.importorskip("kenlm")
    text = generate(300)["train"]
    segmented = [f"{line[:1]}@@ {line[1:]}" for line in text.target]
    write_pairs(tmp_path / "dev", text.source, text.target)
    write_lines(tmp_path / "hyp-5", segmented)
    model = tmp_path / "lm"
    teachsel.LanguageModels(tmp_path / "hyp-5").write_arpa(model, 5)
    if shutil.which("build_binary"):
        subprocess.run(["build_binary", model, model := tmp_path / "lm.bin"], check=True)
    write_lines(tmp_path / "dev.de", segmented)
    files = {
        "source": tmp_path / "dev.en",
        "reference": tmp_path / "dev.de",
        "out": tmp_path / "run",
    }
    report = teachsel.load_report(
        teachsel.profile_translations([tmp_path / "hyp-5"], lm=[model], **files)
    )
    expected = sum(map(kenlm.Model(str(model)).score, segmented)) / sum(
        len(x.split()) + 1 for x in segmented
    )
    assert report.reference.own_lm_units == "subwords"
    assert report.checkpoints[0].lm["5"] == pytest.approx(expected)


def test_an_export_never_replaces_a_model_or_a_runs_result(state, import_, exported, run, cli):
    model = import_(state)
    shutil.rmtree(run / "selected/student")
    for kind in ("fairseq", "ctranslate2"):
        for out in (model, run / "selected"):
            assert "holds a model" in cli("export", kind, model, "-o", out, code=2).err
    with pytest.raises(TeachselError, match="of its run"):
        teachsel.import_fairseq(model.with_suffix(".pt"), exported / "bin", out=run / "selected")
    assert (model / "model.safetensors").exists() and (run / "selected/train.de").exists()


def test_an_import_never_replaces_the_export_that_it_reads(finished_run, tmp_path):
    out = teachsel.export_fairseq(RunFolder.open(finished_run).checkpoints[600], tmp_path / "out")
    with pytest.raises(TeachselError, match="holds what is being imported"):
        teachsel.import_fairseq(out / "model.pt", out, out=out, source="source", target="target")
    assert (out / "model.pt").exists()
