"""python with_ctranslate2.py MODEL TEXT BEAM BATCH: int8, with a worker to each core."""

import sys
from pathlib import Path

import ctranslate2
import sentencepiece

model, text, beam, batch = Path(sys.argv[1]), Path(sys.argv[2]), *map(int, sys.argv[3:])
pieces = sentencepiece.SentencePieceProcessor(str(model / "source.model"))
lines = pieces.encode(text.read_text(encoding="utf-8").split("\n")[:-1], out_type=str)
translator = ctranslate2.Translator(
    str(model), compute_type="int8", inter_threads=2, intra_threads=1
)
if batch == 1:
    found = [translator.translate_batch([line], beam_size=beam)[0] for line in lines]
else:
    found = translator.translate_batch(lines, beam_size=beam, max_batch_size=batch)
sys.stdout.writelines(f"{pieces.decode(result.hypotheses[0])}\n" for result in found)
