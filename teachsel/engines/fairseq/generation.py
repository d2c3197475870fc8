"""Decoding by fairseq-generate."""

import math
import re
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from teachsel.decoding.beam import Hypothesis
from teachsel.engines.fairseq.checkpoint import write_checkpoint
from teachsel.engines.fairseq.commands import find_command, run, write_data
from teachsel.engines.fairseq.options import Options
from teachsel.engines.hardware import Hardware
from teachsel.engines.translator import Beam, Translator
from teachsel.errors import TeachselError
from teachsel.formats.token_arrays import SPECIAL_TOKENS, Sentences
from teachsel.settings import schema

_HYPOTHESIS = re.compile(r"H-(\d+)\t(\S+)\t(.*)")
_BATCH_TOKENS = 4000


@dataclass(frozen=True)
class Generator(Translator):
    folder: Path
    settings: schema.Fairseq
    hardware: Hardware

    def search(
        self, source: Sentences, limits: np.ndarray, beam: Beam, count: int
    ) -> list[list[Hypothesis]]:
        options: Options = {"max_tokens": max(_BATCH_TOKENS, source.lengths.max() + 2)}
        flags = self.settings.generate_flags
        if self.blueprint.is_teacher:
            options |= {"beam": beam.size, "nbest": count, "lenpen": beam.length_penalty}
            options |= {"max_len_a": 3, "max_len_b": 200 if beam.exact else 10}
        else:
            options |= {"task": "translation_lev", "left_pad_source": False}
            options |= {"iter_decode_max_iter": 0, "iter_decode_with_beam": beam.size}
            flags = ""
        found = defaultdict(list)
        with tempfile.TemporaryDirectory() as name:
            work = Path(name)
            write_data(work, "test", (source,), self.vocabularies)
            write_checkpoint(self.folder, work / "model.pt")
            options["path"] = work / "model.pt"
            command = find_command("fairseq-generate", self.settings.environment)
            for line in run(command, work, options, flags, self.hardware):
                if entry := _HYPOTHESIS.match(line):
                    tokens = [
                        int(x) if x.isdecimal() else SPECIAL_TOKENS.index(x)
                        for x in entry[3].split()
                    ]
                    # fairseq prints scores in bits.
                    found[int(entry[1])].append(Hypothesis(tokens, float(entry[2]) * math.log(2)))
        if len(found) != len(source):
            raise TeachselError(
                f"fairseq-generate translated {len(found)} of {len(source)} lines. Check its flags."
            )
        return [found[i][:count] for i in range(len(source))]
