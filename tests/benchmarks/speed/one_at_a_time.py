"""python one_at_a_time.py MODEL TEXT: our Python API at batch 1."""

import sys
from pathlib import Path

import teachsel

model = teachsel.LoadedModel(sys.argv[1])
for line in Path(sys.argv[2]).read_text(encoding="utf-8").split("\n")[:-1]:
    print(*model.translate([line]))
