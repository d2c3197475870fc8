"""What happens at which step."""

from teachsel.settings.schema import Student, Teacher, Training

# The paper warms up for 16,000 of 200,000 updates.
_WARMUP_SHARE = 0.08
_CHECKPOINT_SHARES = (0.005, 0.01, 0.02, 0.04, 0.06, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.65, 0.8, 1)
_STEPS_PER_VALIDATION, _MOST_VALIDATIONS = 500, 10


def warmup_steps(settings: Training) -> int:
    return settings.warmup or max(1, round(settings.steps * _WARMUP_SHARE))


def learning_rate(settings: Training, step: int) -> float:
    """The rate of update `step`, counted from 1."""
    warmup = warmup_steps(settings)
    if step <= warmup:
        return settings.learning_rate * step / warmup
    if settings.decay == "linear":
        return settings.learning_rate * (settings.steps - step + 1) / (settings.steps - warmup + 1)
    return settings.learning_rate * (warmup / step) ** 0.5


def checkpoint_steps(settings: Teacher) -> list[int]:
    steps = settings.checkpoints
    if steps is None:
        steps = [round(settings.steps * share) for share in _CHECKPOINT_SHARES]
    return sorted({step for step in steps if 0 < step < settings.steps} | {settings.steps})


def averaging_interval(settings: Training) -> int:
    return max(1, settings.steps // 100)


def averaged_steps(settings: Student) -> list[int]:
    return sorted(range(settings.steps, 0, -averaging_interval(settings))[: settings.average])


def validation_steps(settings: Student) -> list[int]:
    spacing = max(_STEPS_PER_VALIDATION, settings.steps // _MOST_VALIDATIONS)
    return list(range(spacing, settings.steps, spacing))
