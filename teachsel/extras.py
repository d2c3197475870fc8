"""Optional packages, asked for before any long work starts."""

from importlib.util import find_spec

from teachsel.errors import TeachselError


def require_extra(module: str, purpose: str, extra: str | None = None) -> None:
    if find_spec(module) is None:
        raise TeachselError(
            f"{purpose} needs teachsel's '{extra or module}' extra. "
            f"Install it with: pip install {module}"
        )
