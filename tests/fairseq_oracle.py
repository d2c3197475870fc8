"""Run by fairseq's own Python: train models with fairseq, and record what it computes with them.

python fairseq_oracle.py DATA_BIN FOLDER < {"name": "flags of fairseq-train", ...}
"""

import json
import sys
from argparse import Namespace
from pathlib import Path

import torch
from fairseq import checkpoint_utils
from fairseq.data.data_utils import collate_tokens
from fairseq_cli import train
from omegaconf import OmegaConf

SENTENCES = 100


def record(path, data):
    (model,), config, task = checkpoint_utils.load_model_ensemble_and_task([path], {"data": data})
    task.load_dataset("valid")
    dataset, is_nat = task.dataset("valid"), config.task._name == "translation_lev"
    options = Namespace(beam=4, max_len_a=0, max_len_b=200, iter_decode_max_iter=0)
    generator, criterion = (
        task.build_generator([model.eval()], options),
        task.build_criterion(config.criterion),
    )
    found = {"log_probabilities": [], "losses": [], "outputs": [], "with_length_beam": []}
    for i in range(SENTENCES):
        sample = dataset.collater([dataset[i]])
        if is_nat:
            sample["prev_target"] = task.inject_noise(sample["target"])
            inputs = sample["net_input"]["src_tokens"], sample["net_input"]["src_lengths"]
            logits = model(*inputs, sample["prev_target"], sample["target"])["word_ins"]["out"]
            for size, name in ((1, "outputs"), (3, "with_length_beam")):
                generator.beam_size = size
                found[name].append(generator.generate([model], sample)[0][0]["tokens"].tolist())
        else:
            logits = model(**sample["net_input"])[0]
        found["log_probabilities"].append(logits[0].log_softmax(-1).tolist())
        found["losses"].append(criterion(model, sample)[0].item())
    if not is_nat:
        sources = collate_tokens([dataset[i]["source"] for i in range(SENTENCES)], 1, left_pad=True)
        batch = {"net_input": {"src_tokens": sources, "src_lengths": sources.ne(1).sum(1)}}
        found["outputs"] = [x[0]["tokens"].tolist() for x in generator.generate([model], batch)]
    return found


def main():
    data, folder = sys.argv[1], Path(sys.argv[2])
    for name, flags in json.load(sys.stdin).items():
        sys.argv = ["fairseq-train", data, "--save-dir", str(folder / name), *flags.split()]
        train.cli_main()
        with torch.no_grad():
            found = record(str(folder / name / "checkpoint_last.pt"), data)
        (folder / f"{name}.json").write_text(json.dumps(found))
    # As the snapshots of 2020 and 2021 stored their settings.
    state = torch.load(folder / name / "checkpoint_last.pt")
    settings = {"model": vars(state["cfg"]["model"]), "task": state["cfg"]["task"]}
    torch.save(state | {"cfg": OmegaConf.create(settings)}, folder / "omegaconf.pt")


if __name__ == "__main__":
    main()
