"""Every setting, with its type, its default and the text that `teachsel recipes NAME` prints."""

import math
import re
import shlex
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator, model_validator

Count = Annotated[int, Field(ge=1)]
Natural = Annotated[int, Field(ge=0)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(ge=0, lt=1)]
# Language codes become parts of file names.
Language = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_-]*$")]
OneOrTwoFiles = Annotated[list[str], Field(max_length=2)]
Precision = Literal["float32", "bfloat16"]


def setting(default: Any, description: str) -> Any:
    return Field(default=default, description=description)


def added(default: Any, description: str, before: Any = ...) -> Any:
    """A setting that stored runs may lack. `before`, or else the default, is what they did."""
    extra = {"before": default if before is ... else before}
    return Field(default=default, description=description, json_schema_extra=extra)


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @classmethod
    def before_additions(cls) -> dict[str, Any]:
        extras = {name: field.json_schema_extra for name, field in cls.model_fields.items()}
        return {name: extra["before"] for name, extra in extras.items() if isinstance(extra, dict)}

    def keyed(self) -> dict[str, Any]:
        """The values that results are keyed by. Adding a setting must not orphan stored ones."""
        before, values = self.before_additions(), self.model_dump(mode="json")
        return {name: x for name, x in values.items() if name not in before or x != before[name]}


class Corpus(Section):
    source: Language | None = setting(None, "Source language code.")
    target: Language | None = setting(None, "Target language code.")
    train: str | None = setting(None, "Training corpus: a prefix, a TSV file or a data-bin.")
    dev: str | None = setting(None, "Dev set. Unset: carved out of the training corpus.")
    test: str | None = setting(None, "Test set. Unset: carved out of the training corpus.")
    held_out: str | None = added(None, "Unseen pairs for the analysis. Unset: carved out.")
    extra: list[str] = added([], "More corpora, such as back-translations, for training only.")
    bpe_codes: OneOrTwoFiles = added([], "A data-bin's subword-nmt codes: joint, or for each side.")
    sentencepiece: OneOrTwoFiles = added([], "A data-bin's sentencepiece models, likewise.")
    columns: tuple[Count, Count] | None = setting(
        None, "Source and target columns of a TSV file, from 1. Unset: by header, or the first two."
    )
    check_pairing: bool = setting(True, "Stop if one side seems shifted against the other.")
    url: str | None = setting(None, "Folder URL that train, dev and test are downloaded from.")
    sha256: dict[str, str] = setting({}, "The files to download, each with its checksum.")
    synthetic_pairs: Natural = setting(0, "Generate this many synthetic pairs as the corpus.")


class Data(Section):
    subwords: Literal["auto", "bpe", "unigram", "none"] = setting(
        "auto", "Sentencepiece model, or none. auto: bpe, unless the text is already segmented."
    )
    vocabulary_size: Count = setting(4000, "Subwords to learn; adjusted if the corpus needs it.")
    joint_vocabulary: bool = setting(True, "One vocabulary and embedding for both languages.")
    lowercase: bool = setting(False, "Lowercase the models' text, and score without case.")
    max_length: Count = setting(250, "Drop training pairs with more subwords on a side.")
    max_length_ratio: Annotated[float, Field(ge=1)] = setting(
        5.0, "Drop training pairs with one side more than this many times as long as the other."
    )
    carved_size: Count = setting(1000, "Pairs in a carved dev or test set; at most a twentieth.")
    held_out_size: Count = setting(1500, "Most pairs to hold out for the word-order analysis.")
    held_out_share: Annotated[float, Field(gt=0, le=0.5)] = setting(
        0.1, "Largest share of the corpus to hold out."
    )
    seed: Seed | None = setting(None, "Seed of the splits. Unset: the run's seed.")


class Shape(Section):
    encoder_layers: Count = setting(2, "Encoder layers.")
    decoder_layers: Count = setting(2, "Decoder layers.")
    dim: Annotated[int, Field(ge=4, multiple_of=2)] = setting(128, "Model width.")
    ffn_dim: Count = setting(512, "Feed-forward width.")
    heads: Count = setting(4, "Attention heads.")
    norm: Literal["pre", "post"] = setting("pre", "Layer norm before or after each sublayer.")
    dropout: Share = setting(0.1, "Dropout on embeddings and sublayer outputs.")
    activation: Literal["relu", "gelu"] = added("relu", "The feed-forward layers' activation.")
    learned_positions: Natural = added(0, "Positions to learn vectors for; 0 uses sinusoids.")
    tie: Literal["all", "output", "none"] = added(
        "all", "What shares the target's embedding. all: the output layer and a joint source's."
    )
    scale_embeddings: bool = added(True, "Multiply embeddings by the square root of dim.")
    embedding_norm: bool = added(False, "Layer norm on the embeddings.")

    @model_validator(mode="after")
    def _heads_divide_width(self) -> Self:
        if self.dim % self.heads:
            raise ValueError(f"dim ({self.dim}) must be a multiple of heads ({self.heads})")
        return self


class Training(Shape):
    arch: str
    steps: Count = setting(8000, "Updates.")
    batch_tokens: Count = setting(2048, "Target tokens per update.")
    accumulate: Count = setting(1, "Parts to compute each update in; more need less memory.")
    length_pool: Count = setting(1, "Batches whose sentences are grouped by length; for GPUs.")
    learning_rate: Positive = setting(2e-3, "Peak rate of Adam.")
    warmup: Count | None = setting(None, "Warm-up updates. Unset: 8% of the steps.")
    decay: Literal["inverse-sqrt", "linear"] = setting("inverse-sqrt", "Decay after the warm-up.")
    label_smoothing: Share = setting(0.1, "Probability spread evenly over the vocabulary.")
    weight_decay: NonNegative = setting(0.0, "Decoupled weight decay.")
    clip_norm: NonNegative = setting(0.0, "Largest gradient norm; 0 does not clip.")


class Teacher(Training):
    arch: Literal["transformer", "lstm", "decoder-only", "lstm2d"] = setting(
        "transformer", "transformer, lstm, decoder-only (with both stacks' layers) or lstm2d."
    )
    checkpoints: list[Count] | None = setting(
        None, "Steps to save and profile. Unset: 14, dense early and sparser later."
    )
    hidden_dim: Annotated[int, Field(ge=2, multiple_of=2)] | None = added(
        None, "State width of lstm and lstm2d. Unset: twice dim."
    )
    attention: bool = added(True, "Whether lstm attends. false: the plain encoder-decoder.")
    encode_source: bool = added(
        True, "Whether lstm2d reads a bidirectional encoding. false: the source's embeddings."
    )


class Student(Training):
    arch: Literal["vanilla", "glat", "ctc", "cmlm"] = setting(
        "vanilla", "vanilla, glat, ctc or cmlm."
    )
    steps: Count = setting(3000, "Updates.")
    learning_rate: Positive = setting(3e-3, "Peak rate of Adam.")
    decay: Literal["inverse-sqrt", "linear"] = setting("linear", "Decay after the warm-up.")
    copy_source: bool = setting(True, "Feed the decoder a copy of the source's embeddings.")
    average: Count = setting(10, "Last checkpoints to average; they lie 1% of the steps apart.")
    length_beam: Count = setting(1, "Lengths to try for each sentence.")
    rerank: bool = added(False, "Let the final teacher choose among those lengths.")
    length_offset: bool = added(True, "Predict the length relative to the source's.")
    passes: Count | None = added(None, "Mask-predict passes of cmlm. Unset: 10.")
    upsampling: Count = added(2, "Decoder positions of ctc for each source position.")
    glancing: bool = added(False, "Whether ctc trains with glancing, as glat always does.")

    @model_validator(mode="after")
    def _decoding_fits_architecture(self) -> Self:
        if self.arch != "cmlm" and (self.passes or 1) > 1:
            raise ValueError(f"{self.arch} decodes in one pass, and only cmlm can refine")
        if self.arch == "ctc" and self.length_beam > 1:
            raise ValueError("ctc predicts no length, so it has no length beam")
        if self.rerank and self.length_beam == 1:
            raise ValueError("rerank needs a length_beam above 1")
        return self


class Decoding(Section):
    beam: Count = setting(4, "The teacher's beam size.")
    length_penalty: float = setting(1.0, "Scores are divided by length to this power.")
    exact: bool = setting(False, "Decode in float32, with fairseq's limit of 200 tokens or more.")
    prune: NonNegative = added(
        1.0, "When distilling, drop hypotheses this many nats behind; 0 keeps all.", before=0.0
    )


class Scoring(Section):
    tokenizer: Literal["auto", "none", "13a", "intl", "char", "zh", "ja-mecab", "ko-mecab"] = (
        setting("auto", "sacrebleu's tokeniser for the target. auto: by language.")
    )


class Analysis(Section):
    contributions: bool = setting(True, "Measure source contribution by LRP, which is patented.")
    contribution_sample: Count = setting(32, "Held-out pairs that LRP explains.")
    extra_scores: list[Literal["ter", "tokenized", "compound-split"]] = setting(
        [], "Further scores for each checkpoint: ter, tokenized, compound-split."
    )
    examples: Natural = setting(3, "Sentences to follow through training.")
    lm: list[str] = added([], "Your own KenLM models, ARPA or binary, in place of the built-in.")


def _in_seconds(time: Any) -> Any:
    if not isinstance(time, str):
        return time
    if time != "0" and not re.fullmatch(r"(\d+(\.\d+)?[dhms])+", time):
        raise ValueError("write a time such as 45m, 2h or 1h30m")
    units = {"d": 86400, "h": 3600, "m": 60, "s": 1}
    return math.ceil(sum(float(n) * units[unit] for n, unit in re.findall(r"([\d.]+)(\D)", time)))


class Search(Section):
    profile_only: bool = setting(False, "Pick from the profile, and train no student at all.")
    strategy: Literal["auto", "checkpoint", "average", "pool"] = added(
        "auto", "checkpoint, average or pool. auto: whichever is best.", before="checkpoint"
    )
    trials: Natural | None = setting(
        None, "Most corpora to try; 0 picks from the profile. Unset: 12; 4 for checkpoint."
    )
    shortlist: Count | None = setting(
        None, "Most checkpoints to use. Unset: up to 4; for checkpoint, the trials."
    )
    min_bleu_share: Share = setting(0.8, "Share of the best dev BLEU that a candidate needs.")
    trunk_share: Positive = setting(0.75, "The shared trunk's steps, as a share of a student's.")
    branch_share: Positive = setting(0.15, "A branch's steps, as a share of a student's.")
    sample: Count = setting(200_000, "Most training sources that the search works on.")
    scored: Natural = added(2000, "Top dev up to this many pairs with held-out ones.", before=0)
    finalists: Count = added(2, "Most near-ties to settle with longer branches.", before=1)
    budget: Annotated[Natural, BeforeValidator(_in_seconds)] = added(
        0, 'Time for the search, in seconds or as in "90m" or "2h"; 0 sets no limit.'
    )
    patience: Natural = added(
        0, "Stop the teacher after this many checkpoints that help no student; 0 never does."
    )

    @property
    def most_trials(self) -> int:
        usual = 4 if self.strategy == "checkpoint" else 12
        return usual if self.trials is None else self.trials

    @property
    def most_checkpoints(self) -> int:
        trials = self.most_trials
        return self.shortlist or (trials if self.strategy == "checkpoint" else min(trials, 4))

    @property
    def trains_students(self) -> bool:
        return self.most_trials > 0 and not self.profile_only

    @property
    def tries_pools(self) -> bool:
        return self.trains_students and self.most_trials > 1 and self.strategy in ("auto", "pool")

    def keyed(self) -> dict[str, Any]:
        return super().keyed() | {"trials": self.most_trials}

    @model_validator(mode="after")
    def _has_trials_to_use(self) -> Self:
        if self.strategy in ("average", "pool") and (self.profile_only or self.most_trials < 2):
            raise ValueError(f"the strategy {self.strategy} needs two trials or more, and students")
        if self.patience and not self.trains_students:
            raise ValueError("patience needs students, and a pick from the profile trains none")
        return self


class Verdict(Section):
    seeds: Natural = setting(3, "Full students for each corpus; 0 skips the verdict.")


class Fairseq(Section):
    environment: str | None = setting(None, "A folder with bin/fairseq-train. Unset: use PATH.")
    teacher_flags: str = setting("", "More flags for fairseq-train, when it trains the teacher.")
    student_flags: str = setting("", "More flags for fairseq-train, when it trains a student.")
    generate_flags: str = setting("", "More flags for fairseq-generate with a teacher.")

    @field_validator("teacher_flags", "student_flags", "generate_flags")
    @classmethod
    def _quotes_are_closed(cls, flags: str) -> str:
        shlex.split(flags)
        return flags


class Workers(Section):
    backend: Literal["local", "slurm"] = setting(
        "local", "Where profiles, shards and students run: on this machine, or as Slurm jobs."
    )
    most: Count | None = setting(None, "Most at once. Unset: one to a GPU, 8 on CPUs, or all jobs.")
    slurm: dict[str, str | int | bool] = setting(
        {}, "submitit's options, such as partition or time."
    )
    storage: str | None = setting(None, "An Optuna storage URL. Unset: a journal in the run.")

    @model_validator(mode="after")
    def _no_password_is_stored(self) -> Self:
        if re.search(r"://[^/@]*:.*@|[?&]passw(or)?d=", self.storage or ""):
            raise ValueError("storage is saved in the run, so give its password in the environment")
        return self


class Settings(Section):
    description: str = setting("", "One line about the recipe.")
    engine: Literal["native", "fairseq"] = setting("native", "What trains and decodes the models.")
    device: str = setting("auto", "cpu, cuda or cuda:N. auto: a GPU if there is one.")
    precision: Literal["auto", "float32", "bfloat16"] = setting(
        "auto", "auto: bfloat16 where the hardware has instructions for it, else float32."
    )
    seed: Seed = setting(1, "Seed of weights, batches, dropout and the search.")
    tensorboard: bool = setting(False, "Also log the profiles under RUN/tensorboard.")
    corpus: Corpus = Corpus()
    data: Data = Data()
    teacher: Teacher = Teacher()
    student: Student = Student()
    decoding: Decoding = Decoding()
    scoring: Scoring = Scoring()
    analysis: Analysis = Analysis()
    search: Search = Search()
    verdict: Verdict = Verdict()
    fairseq: Fairseq = Fairseq()
    workers: Workers = Workers()

    @model_validator(mode="after")
    def _sections_agree(self) -> Self:
        if self.teacher.arch == "decoder-only" and not self.data.joint_vocabulary:
            raise ValueError("a decoder-only teacher needs data.joint_vocabulary")
        architectures = self.teacher.arch, self.student.arch
        if self.engine == "fairseq" and architectures != ("transformer", "vanilla"):
            raise ValueError("the fairseq engine has the transformer teacher and vanilla student")
        if self.corpus.bpe_codes and self.corpus.sentencepiece:
            raise ValueError("give subword-nmt codes or sentencepiece models, not both")
        if any(
            0 < x.learned_positions < self.data.max_length + 2 for x in (self.teacher, self.student)
        ):
            raise ValueError("learned_positions must be at least data.max_length + 2")
        return self
