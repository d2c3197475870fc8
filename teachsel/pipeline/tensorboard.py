"""Copy the profiles to TensorBoard's event files."""

from teachsel.store.run_folder import RunFolder, step_name


def log_profiles(run: RunFolder) -> None:
    """Log the profiles that are not logged yet."""
    from torch.utils.tensorboard import SummaryWriter

    folder = run.path / "tensorboard" / run.info.stages["profile"]
    for profile in run.profiles:
        suffix = f".{step_name(profile.step)}"
        if not any(folder.glob(f"*{suffix}")):
            with SummaryWriter(folder, filename_suffix=suffix) as writer:
                for name, value in profile.numbers().items():
                    if value is not None and name != "step":
                        writer.add_scalar(name.replace(".", "/", 1), value, profile.step)
