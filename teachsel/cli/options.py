"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Run = Annotated[Path, Argument(help="A run folder.")]
Corpus = Annotated[
    Path | None,
    Argument(
        help="A prefix (data/train for data/train.en and .de), a TSV file, a data-bin or a run."
    ),
]
Source = Annotated[str | None, Option("--source", "-s", help="Source language code.")]
Target = Annotated[str | None, Option("--target", "-t", help="Target language code.")]
Dev = Annotated[Path | None, Option(help="Dev set, as a prefix or TSV. Default: carved out.")]
Test = Annotated[Path | None, Option(help="Test set, as a prefix or TSV. Default: carved out.")]
Out = Annotated[Path | None, Option("--out", "-o", help="The run folder. Default: under runs/.")]
Recipe = Annotated[
    str | None, Option(help="A shipped recipe or a TOML file. Default: by corpus size and device.")
]
Set = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Override one setting; repeatable.")
]
Device = Annotated[str | None, Option(help="cpu, cuda or cuda:N. Default: a GPU if there is one.")]
Seed = Annotated[int | None, Option(help="Seed of everything random.")]
# Accepted by every command, so that a script can pass the same options to all.
UnusedDevice = Annotated[str | None, Option("--device", hidden=True)]
UnusedSeed = Annotated[int | None, Option("--seed", hidden=True)]
Exact = Annotated[bool, Option("--exact", help="Decode in float32 with the plain beam search.")]
ProfileOnly = Annotated[
    bool, Option("--profile-only", help="Pick from the profile, and train no student.")
]
Strategy = Annotated[
    str | None, Option(help="checkpoint, average or pool. Default: whichever is best.")
]
Budget = Annotated[str | None, Option(help="Fit the search to this time, as in 45m or 2h.")]
Step = Annotated[
    int | None, Option(help="A teacher's checkpoint. Default: the run's choice, else the final.")
]
Beam = Annotated[int | None, Option(min=1, help="A teacher's beam, or a student's length beam.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Unseen = Annotated[
    Path | None, Option(help="Pairs that the teacher has not seen, for the word-order analysis.")
]
Extra = Annotated[
    list[Path] | None, Option("--add", help="Another corpus for training only; repeatable.")
]
OwnLM = Annotated[
    list[Path] | None, Option("--lm", help="Score fluency with this KenLM model; repeatable.")
]
