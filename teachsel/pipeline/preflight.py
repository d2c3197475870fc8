"""What would stop a later stage must stop the run before it trains."""

from teachsel.analysis.tokenizers import bleu_metric
from teachsel.engines.fairseq.commands import find_command
from teachsel.engines.model_folder import Blueprint
from teachsel.engines.translator import check_lengths
from teachsel.errors import TeachselError
from teachsel.extras import require_extra
from teachsel.pipeline.experiment import Experiment
from teachsel.settings.schema import Settings


def check_extras(settings: Settings) -> None:
    if settings.tensorboard:
        require_extra("tensorboard", "The setting tensorboard")
    if settings.analysis.lm:
        require_extra("kenlm", "--lm")
    if settings.workers.backend == "slurm":
        require_extra("submitit", "The Slurm backend", "slurm")
    if settings.engine == "fairseq":
        for command in ("fairseq-train", "fairseq-generate"):
            find_command(command, settings.fairseq.environment)


def check_evaluation(experiment: Experiment) -> None:
    for tokenizer in experiment.tokenizers:
        bleu_metric(tokenizer)
    data, settings = experiment.data, experiment.settings
    if settings.verdict.seeds and not data.summary["pairs"]["test"]:
        raise TeachselError(
            "A verdict needs a test set that the teacher has not seen. Give --test."
        )
    for model in (experiment.teacher, Blueprint(settings.student, data.vocabularies)):
        for part in ("dev", "test", "held-out"):
            check_lengths(data.text(part, "source"), model, f"The {part} set")
