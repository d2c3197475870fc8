"""Our settings as fairseq's options."""

from typing import Any

from teachsel.engines.model_folder import LONGEST_SOURCE, Blueprint
from teachsel.settings import schema
from teachsel.training.schedule import warmup_steps

Options = dict[str, Any]
STUDENT_ARCH = "nonautoregressive_transformer"


def model_options(blueprint: Blueprint) -> Options:
    shape = blueprint.settings
    positions = shape.learned_positions or LONGEST_SOURCE + 2
    options: Options = {
        "arch": "transformer",
        "task": "translation",
        "criterion": "label_smoothed_cross_entropy",
        "dropout": shape.dropout,
        "activation_fn": shape.activation,
        "share_all_embeddings": shape.tie == "all" and blueprint.vocabularies.joint,
        "share_decoder_input_output_embed": shape.tie != "none",
        "no_scale_embedding": not shape.scale_embeddings,
        "layernorm_embedding": shape.embedding_norm,
        "max_source_positions": positions,
        "max_target_positions": positions,
    }
    for stack, layers in (("encoder", shape.encoder_layers), ("decoder", shape.decoder_layers)):
        options |= {
            f"{stack}_layers": layers,
            f"{stack}_embed_dim": shape.dim,
            f"{stack}_ffn_embed_dim": shape.ffn_dim,
            f"{stack}_attention_heads": shape.heads,
            f"{stack}_normalize_before": shape.norm == "pre",
            f"{stack}_learned_pos": shape.learned_positions > 0,
        }
    if isinstance(shape, schema.Student):
        options |= {
            "arch": STUDENT_ARCH,
            "task": "translation_lev",
            "criterion": "nat_loss",
            "noise": "full_mask",
            "pred_length_offset": shape.length_offset,
            "length_loss_factor": 0.1,
            "src_embedding_copy": shape.copy_source,
            # With fairseq's default, the source is copied from its padding.
            "left_pad_source": False,
        }
    return options


def training_options(blueprint: Blueprint) -> Options:
    settings, size = blueprint.settings, blueprint.vocabularies.target.size
    # fairseq's teacher spreads its smoothing over the other tokens, and ours over all.
    smoothing = settings.label_smoothing * ((size - 1) / size if blueprint.is_teacher else 1)
    options: Options = {
        "optimizer": "adam",
        "adam_betas": "(0.9,0.98)",
        "adam_eps": 1e-9,
        "lr": settings.learning_rate,
        "lr_scheduler": "inverse_sqrt",
        "warmup_updates": warmup_steps(settings),
        "weight_decay": settings.weight_decay,
        "clip_norm": settings.clip_norm,
        "label_smoothing": smoothing,
        "max_tokens": -(-settings.batch_tokens // settings.accumulate),
        "update_freq": settings.accumulate,
    }
    if settings.decay == "linear":
        options |= {"lr_scheduler": "polynomial_decay", "total_num_update": settings.steps + 1}
    return model_options(blueprint) | options


def as_flags(options: Options) -> list[str]:
    flags = []
    for name, value in options.items():
        flag = f"--{name.replace('_', '-')}"
        # This one is on by default, and its flag turns it off.
        value = not value if name == "left_pad_source" else value
        if value is not False and value is not None:
            flags.append(flag if value is True else f"{flag}={value}")
    return flags
