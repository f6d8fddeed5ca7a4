"""Train the tiny jobs as one of several ranks: python -m tests.ranks FOLDER RANK COUNT."""

import sys
from dataclasses import replace
from pathlib import Path

import torch
import torch.distributed as dist
from safetensors.torch import save_file
from torch.optim.optimizer import register_optimizer_step_pre_hook

from fairage.pretrain import autoencoder
from tests import tiny

NAMES = ("autoencoder", "teacher", "arm")


def main(folder, rank, count):
    torch.cpu._is_avx512_bf16_supported = lambda: False  # bfloat16's rounding would hide a fault
    tiny.SCHEDULE = replace(tiny.SCHEDULE, batch_size=8, steps=3)
    tiny.TRAIN = replace(tiny.TRAIN, schedule=tiny.SCHEDULE, cycle_share=0.5)
    from tests.jobs import JOBS  # reads the two above

    if count > 1:
        dist.init_process_group("gloo", f"file://{folder}/meeting", rank=rank, world_size=count)
    gradients = {}

    def keep_first(optimiser, *_):
        own = [w.grad for g in optimiser.param_groups for w in g["params"] if w.grad is not None]
        if own and optimiser not in gradients:
            gradients[optimiser] = torch.cat([gradient.flatten() for gradient in own])

    register_optimizer_step_pre_hook(keep_first)
    autoencoder.ADVERSARY_FROM_PROGRESS = 0
    for name in NAMES:
        gradients.clear()
        model, curves = JOBS[name](tiny.labelled_faces(160), folder / f"{name}-{count}.checkpoint")
        state = {key: tensor.float().contiguous() for key, tensor in model.state_dict().items()}
        losses = [[v for key, v in point.items() if key[:4] == "loss"] for point in curves]
        state |= {"losses": torch.tensor(losses), "gradient": torch.cat([*gradients.values()])}
        save_file(state, folder / f"{name}-{rank}-{count}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
