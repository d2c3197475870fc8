import signal
from itertools import islice

import numpy as np
import pytest
import torch
from helpers import DEVICES, make_model, random_sentences, settings_for

from teachsel import TeachselError
from teachsel.engines.model_folder import average_weights
from teachsel.interrupts import handled_by
from teachsel.settings.schema import Student, Teacher
from teachsel.training.batches import batches
from teachsel.training.schedule import averaged_steps, checkpoint_steps, learning_rate
from teachsel.training.trainer import Trainer

LENGTHS = np.random.default_rng(0).integers(1, 12, 80)
SOURCE, TARGET = random_sentences(LENGTHS), random_sentences(LENGTHS[::-1], seed=1)
ARCHITECTURES = ["transformer", "vanilla"]


def trainer_for(arch, dtype=torch.float32, device="cpu", **changes):
    changes = {"steps": 20, "batch_tokens": 100, **changes}
    model = make_model(arch, **changes).to(device)
    return Trainer(model, SOURCE, TARGET, settings_for(arch, **changes), 1, dtype)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("arch", [*ARCHITECTURES, "lstm", "glat", "cmlm"])
def test_resuming_changes_no_weight(arch, dtype, tmp_path):
    whole, killed, resumed = (trainer_for(arch, dtype, dropout=0.3) for _ in range(3))
    assert list(whole.train("", [20], tmp_path / "whole")) == [20]
    assert list(islice(killed.train("", [10, 13], tmp_path / "state"), 2)) == [10, 13]
    assert list(resumed.train("", [10, 13, 20], tmp_path / "state")) == [13, 20]
    assert torch.equal(whole.optimizer.master, resumed.optimizer.master)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_accumulation_gives_the_whole_batchs_gradient(arch, device):
    trainers = [trainer_for(arch, device=device, dropout=0, accumulate=parts) for parts in (1, 4)]
    for trainer in trainers:
        trainer.update(np.arange(30))
    torch.testing.assert_close(*(trainer.optimizer.gradient for trainer in trainers))


def test_updates_are_adamws_on_the_mean_loss_with_clipping():
    changes = {"dropout": 0, "weight_decay": 0.1, "clip_norm": 0.5}
    trainer, model = trainer_for("transformer", **changes), make_model("transformer", **changes)
    adam = torch.optim.AdamW(model.parameters(), betas=(0.9, 0.98), eps=1e-9, weight_decay=0.1)
    for step in (1, 2, 3):
        ours = trainer.update(np.arange(80))
        theirs = model.loss(SOURCE, TARGET, 0.1) / (LENGTHS + 1).sum()
        assert ours.item() == pytest.approx(theirs.item(), rel=1e-4)
        adam.param_groups[0]["lr"] = learning_rate(trainer.settings, step)
        adam.zero_grad()
        theirs.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 0.5)
        adam.step()


def test_a_nan_loss_stops_training_before_anything_is_saved(tmp_path):
    trainer = trainer_for("transformer")
    trainer.optimizer.master.fill_(torch.nan)
    with pytest.raises(TeachselError, match="diverged"):
        list(trainer.train("", [1], tmp_path / "state"))
    assert not (tmp_path / "state").exists()


@pytest.mark.parametrize("length_pool", [1, 3])
def test_an_epoch_holds_each_sentence_once_in_even_batches(length_pool):
    count = -(-(LENGTHS + 1).sum() // 100)
    epoch = list(islice(batches(SOURCE, TARGET, 100, length_pool, seed=1), count))
    assert sorted(np.concatenate(epoch)) == list(range(80))
    assert all(70 < (TARGET.lengths[batch] + 1).sum() < 112 for batch in epoch)


def test_schedule_is_the_papers():
    settings = Teacher(steps=200_000, learning_rate=4 * 512**-0.5 * 16_000**-0.5)
    for step in (1, 8000, 16_000, 200_000):
        expected = 4 * 512**-0.5 * min(step**-0.5, step * 16_000**-1.5)
        assert learning_rate(settings, step) == pytest.approx(expected)


def test_checkpoints_thin_out_and_end_with_the_last_step():
    steps = checkpoint_steps(Teacher(steps=8000))
    assert (steps[0], steps[-1]) == (40, 8000)
    assert (np.diff(steps, n=2) >= 0).all()
    assert checkpoint_steps(Teacher(steps=1)) == [1]
    assert averaged_steps(Student(steps=1000)) == list(range(910, 1001, 10))


def test_averaging():
    a = torch.randn(50)
    assert torch.equal(average_weights([{"w": a}] * 3)["w"], a)
    torch.testing.assert_close(average_weights([{"w": a}, {"w": 3 * a}])["w"], 2 * a)


def test_running_out_of_gpu_memory_splits_the_batch(monkeypatch, caplog):
    whole, cramped = (trainer_for("transformer", dropout=0) for _ in range(2))
    loss, room = cramped.model.loss, [8]

    def limited(source, *arguments):
        if len(source) > room[0]:
            raise torch.OutOfMemoryError
        return loss(source, *arguments)

    monkeypatch.setattr(cramped.model, "loss", limited)
    for trainer in (whole, cramped):
        trainer.update(np.arange(30))
    torch.testing.assert_close(whole.optimizer.gradient, cramped.optimizer.gradient)
    assert "4 pieces" in caplog.text
    room[0] = 0
    with pytest.raises(TeachselError, match="does not fit"):
        cramped.update(np.arange(30))


def test_an_interrupt_waits_for_the_update_and_saves_it(tmp_path, monkeypatch):
    whole, stopped, resumed = (trainer_for("transformer", dropout=0.3) for _ in range(3))
    add = stopped.optimizer.add_gradient

    def interrupted_in_step_7(loss):
        if stopped.step == 7:
            signal.raise_signal(signal.SIGINT)
        add(loss)

    monkeypatch.setattr(stopped.optimizer, "add_gradient", interrupted_in_step_7)
    # A process that starts in the background inherits an ignored SIGINT.
    with handled_by(signal.default_int_handler), pytest.raises(KeyboardInterrupt):
        list(stopped.train("", [20], tmp_path / "state"))
    assert list(resumed.train("", [7, 20], tmp_path / "state")) == [7, 20]
    list(whole.train("", [20], tmp_path / "whole"))
    assert torch.equal(whole.optimizer.master, resumed.optimizer.master)


@pytest.mark.parametrize("damage", [lambda x: x[:-9], lambda x: x[:-1] + bytes([x[-1] ^ 1])])
def test_a_damaged_state_is_refused(damage, tmp_path):
    list(trainer_for("transformer").train("", [20], tmp_path / "state"))
    (tmp_path / "state").write_bytes(damage((tmp_path / "state").read_bytes()))
    with pytest.raises(TeachselError, match="state is damaged"):
        list(trainer_for("transformer").train("", [20], tmp_path / "state"))
