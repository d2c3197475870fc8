"""What run.json says of a run after a command, and how that differs from before."""

from pathlib import Path

from teachsel import events
from teachsel.analysis.own_lm import language_model_digest
from teachsel.corpus.sources import Inputs
from teachsel.errors import TeachselError
from teachsel.pipeline.keys import OWN_LM, TEACHER, stage_keys
from teachsel.settings.merging import stored_settings, values_of
from teachsel.settings.schema import Settings
from teachsel.store.run_folder import (
    RunFolder,
    RunInfo,
    installed_versions,
)


def precision_of(settings: Settings, before: RunFolder | None) -> str:
    """Once a teacher exists, "auto" keeps its meaning, so the run can move to other hardware."""
    if settings.engine == "fairseq":
        if settings.precision == "bfloat16":
            raise TeachselError("fairseq has bfloat16 for TPUs only. Put --fp16 in its flags.")
        return "float32"
    asked = {"precision": settings.precision, "engine": settings.engine}
    if before and before.checkpoints and asked.items() <= before.info.settings.items():
        return before.info.precision
    return settings.precision


def input_digests(
    settings: Settings, before: RunFolder | None, inputs: Inputs | None
) -> dict[str, str]:
    earlier = before.info.inputs if before else {}
    digests = inputs.digests() if inputs else {k: v for k, v in earlier.items() if k != OWN_LM}
    if paths := settings.analysis.lm:
        same = before and stored_settings(before.info.settings).analysis.lm == paths
        # A moved run keeps its profiles without the models that made them.
        gone = same and not any(Path(path).exists() for path in paths)
        digests[OWN_LM] = earlier[OWN_LM] if gone else language_model_digest(paths)
    return digests


def updated_run(
    path: Path, before: RunFolder | None, recipe: str, settings: Settings, precision: str,
    inputs: dict[str, str],
) -> RunFolder:  # fmt: skip
    info = RunInfo(
        kind="imported" if TEACHER in inputs else "corpus",
        recipe=recipe,
        precision=precision,
        settings=settings.model_dump(mode="json"),
        inputs=inputs,
        versions=installed_versions(),
        stages=stage_keys(settings, inputs, precision),
    )
    if before:
        _name_changes(before.info, info)
        info.seconds = before.info.seconds
        if before.student and info.stages["search"] == before.info.stages["search"]:
            info.stages["students"] = before.student.name
    return RunFolder(path, info)


def _name_changes(before: RunInfo, after: RunInfo) -> None:
    old, new = (values_of(stored_settings(info.settings)) for info in (before, after))
    changes = [f"{name} {old[name]} -> {new[name]}" for name in new if old[name] != new[name]]
    changes += [
        f"the {name}{'' if name in (TEACHER, OWN_LM) else ' text'}"
        for name, digest in after.inputs.items()
        if before.inputs.get(name) != digest
    ]
    redone = [stage for stage, key in after.stages.items() if before.stages.get(stage) != key]
    if redone:
        events.warn(
            f"Changed since the last command: {'; '.join(changes)}. This gives new results for: "
            f"{', '.join(redone)}. The earlier ones are kept."
        )
