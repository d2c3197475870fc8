"""Each stage's key covers its own settings and the keys of what it reads."""

from teachsel.settings.schema import Section, Settings
from teachsel.store.files import make_key


def stage_keys(settings: Settings, inputs: dict[str, str], precision: str) -> dict[str, str]:
    values = {name: each.keyed() for name, each in settings if isinstance(each, Section)}
    languages = settings.corpus.source, settings.corpus.target
    data = make_key("data", 1, inputs, values["data"])
    teacher = make_key(settings.teacher.arch, 1, data, values["teacher"], settings.seed, precision)
    distilled = make_key("distilled", 1, teacher, values["decoding"])
    # The search reads BLEU and word order, which the analysis settings do not touch.
    basic_profile = make_key("profile", 1, distilled, values["scoring"], languages)
    search = make_key("search", 1, basic_profile, values["search"], values["student"])
    return {
        "data": data,
        "teacher": teacher,
        "distilled": distilled,
        "profile": make_key("profile", 1, basic_profile, values["analysis"]),
        "search": search,
        "verdict": make_key("verdict", 1, search, values["verdict"]),
    }
