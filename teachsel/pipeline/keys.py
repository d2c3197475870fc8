"""Each stage's key covers its own settings and the keys of what it reads."""

from typing import Any

from teachsel.settings.schema import Section, Settings
from teachsel.store.files import make_key

# Inputs that are not the corpus's: an imported teacher, and the user's language models.
TEACHER, OWN_LM = "checkpoints", "language models"


def engine_inputs(settings: Settings, flags: str) -> list[Any]:
    """Nothing for the native engine, whose results were keyed before there was another."""
    return (
        [] if settings.engine == "native" else [settings.engine, getattr(settings.fairseq, flags)]
    )


def stage_keys(settings: Settings, inputs: dict[str, str], precision: str) -> dict[str, str]:
    values = {name: each.keyed() for name, each in settings if isinstance(each, Section)}
    pruning = values["decoding"].pop("prune", None)
    texts = {name: digest for name, digest in inputs.items() if name not in (TEACHER, OWN_LM)}
    data = make_key("data", 1, texts, values["data"])
    training = (
        values["teacher"],
        settings.seed,
        precision,
        *engine_inputs(settings, "teacher_flags"),
    )
    teacher = make_key(settings.teacher.arch, 1, data, *training)
    decoding = [values["decoding"], *engine_inputs(settings, "generate_flags")]
    if TEACHER in inputs:
        teacher = make_key("imported", 1, inputs[TEACHER], inputs["dictionary"])
        decoding += [data, precision]
    distilled = make_key("distilled", 1, teacher, *decoding)
    # The search reads BLEU and word order, which the analysis settings do not touch.
    languages = settings.corpus.source, settings.corpus.target
    basic_profile = make_key("profile", 1, distilled, values["scoring"], languages)
    if OWN_LM in inputs:
        values["analysis"]["lm"] = inputs[OWN_LM]
    students = [values["search"], values["student"], *engine_inputs(settings, "student_flags")]
    students += [pruning] if pruning else []
    students += [settings.seed] if TEACHER in inputs else []
    search = make_key("search", 1, basic_profile, *students)
    return {
        "data": data,
        "teacher": teacher,
        "distilled": distilled,
        "profile": make_key("profile", 1, basic_profile, values["analysis"]),
        "search": search,
        "verdict": make_key("verdict", 1, search, values["verdict"]),
    }
