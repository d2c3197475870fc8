"""Teacher training on Multi30k, beside fairseq-train from PATH, each as a whole process.

    python tests/benchmarks/training_speed.py DATA/multi30k

Both get the same subword text, model shape, optimiser and 2,048-token batches. The rate is
target tokens over the time spent in updates, which leaves out start-up and profiling.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import teachsel
from teachsel.corpus.dataset import Dataset
from teachsel.formats.text import write_lines
from teachsel.store.run_folder import RunFolder

SHAPES = {"small": (2, 128, 512, 4000), "medium": (3, 256, 1024, 8000)}


def timed(command):
    started = time.monotonic()
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout, time.monotonic() - started


def ours(corpus, run, shape, steps, precision):
    layers, dim, ffn_dim, vocabulary = shape
    teacher = {"encoder_layers": layers, "decoder_layers": layers, "dim": dim, "ffn_dim": ffn_dim}
    teacher |= {"steps": steps, "warmup": 100, "learning_rate": 1e-3, "checkpoints": []}
    overrides = {f"teacher.{name}": value for name, value in teacher.items()}
    overrides |= {"data.vocabulary_size": vocabulary, "precision": precision}
    options = {"source": "en", "target": "de", "dev": corpus / "val", "recipe": "cpu-small"}
    teachsel.prepare(corpus / "train", out=run, device="cpu", overrides=overrides, **options)
    folder, wall = timed([sys.executable, "-m", "teachsel", "train", "teacher", run])
    facts = json.loads(Path(folder.strip(), "model.json").read_text())
    assert facts["step"] == steps
    return facts["tokens"] / facts["seconds"], facts["tokens"], wall


def fairseq(run, work, shape, steps):
    data = Dataset(RunFolder.open(run).result("data"))
    for side, language in (("source", "en"), ("target", "de")):
        tokens = data.tokens(side)
        lines = (" ".join(map(str, tokens[i])) for i in range(len(tokens)))
        write_lines(work / f"train.{language}", lines)
    size = data.vocabularies.target.size
    write_lines(work / "dict.txt", (f"{token} 1" for token in range(4, size)))
    timed(
        f"fairseq-preprocess -s en -t de --trainpref {work}/train --validpref {work}/train "
        f"--destdir {work}/bin --srcdict {work}/dict.txt --joined-dictionary".split()
    )
    layers, dim, ffn_dim, _ = shape
    stacks = " ".join(
        f"--{x}-layers {layers} --{x}-embed-dim {dim} --{x}-ffn-embed-dim {ffn_dim} "
        f"--{x}-attention-heads 4 --{x}-normalize-before"
        for x in ("encoder", "decoder")
    )
    log, wall = timed(
        f"fairseq-train {work}/bin --cpu --arch transformer {stacks} --share-all-embeddings "
        "--dropout 0.1 --optimizer adam --adam-betas (0.9,0.98) --lr 1e-3 --warmup-updates 100 "
        "--lr-scheduler inverse_sqrt --criterion label_smoothed_cross_entropy "
        f"--label-smoothing 0.1 --max-tokens 2048 --max-update {steps} --num-workers 0 --no-save "
        f"--save-dir {work} --disable-validation --log-format json --log-interval 10".split()
    )
    rows = [json.loads(x[x.index("{") :]) for x in log.splitlines() if "| train_inner |" in x]
    assert int(rows[-1]["num_updates"]) == steps
    tokens = [10 * float(row["wpb"]) for row in rows]
    seconds = sum(count / float(row["wps"]) for count, row in zip(tokens, rows, strict=True))
    return sum(tokens) / seconds, sum(tokens), wall


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("multi30k", type=Path)
    parser.add_argument("--shape", choices=SHAPES, default="medium")
    parser.add_argument("--steps", type=int, default=200, help="a multiple of 10")
    arguments = parser.parse_args()
    shape, steps = SHAPES[arguments.shape], arguments.steps
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        results = {
            f"teachsel {precision}": ours(
                arguments.multi30k, work / precision, shape, steps, precision
            )
            for precision in ("bfloat16", "float32")
        }
        results["fairseq"] = fairseq(work / "float32", work, shape, steps)
    print(f"{'':18} {'tokens/s':>9} {'ratio':>6} {'tokens':>9} {'process':>8}")
    for name, (rate, tokens, wall) in results.items():
        print(
            f"{name:18} {rate:9.0f} {rate / results['fairseq'][0]:6.2f} {tokens:9.0f} {wall:7.0f}s"
        )


if __name__ == "__main__":
    main()
