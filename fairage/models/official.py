"""Load the official SAM, pSp, StyleGAN2, IR-SE50, DEX and LPIPS files.

Every key must fit, and no pickled code runs. Sizes are read from the tensors.
"""

import functools
import pickle
import zipfile
from collections.abc import Callable, Mapping
from itertools import count, groupby, takewhile
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from fairage.core.errors import FairageError
from fairage.models.encoder import Encoder, EncoderShape, TrunkShape
from fairage.models.generator import Generator, GeneratorShape
from fairage.models.loss_networks import ArcFace, Dex, Lpips
from fairage.models.old_checkpoints import read_old_checkpoint
from fairage.models.sam import Sam
from fairage.models.weights import frozen

State = Mapping[str, Tensor]


def _explained[**Files, Loaded](load: Callable[Files, Loaded]) -> Callable[Files, Loaded]:
    @functools.wraps(load)
    def explained(*files: Files.args, **named: Files.kwargs) -> Loaded:
        try:
            return load(*files, **named)
        except (KeyError, IndexError, TypeError, ValueError, AttributeError, RuntimeError) as error:
            names = " and ".join(map(str, [*files, *named.values()]))
            kind = load.__name__.removeprefix("load_").replace("_", " ")
            raise FairageError(f"{names} does not fit the official {kind}: {error}") from error

    return explained


@_explained
def load_sam(file: Path) -> Sam:
    """From sam_ffhq_aging.pt. It takes FFHQ-aligned faces at 256 pixels."""
    content = _read(file)
    if not content.get("opts", {}).get("start_from_encoded_w_plus", True):
        raise FairageError(f"{file} was trained without a pSp encoder, unlike the official SAM.")
    state = content["state_dict"]
    encoders = (_encoder(_under(state, prefix)) for prefix in ("encoder.", "pretrained_encoder."))
    generator = _generator(_under(state, "decoder."), content["latent_avg"])
    return Sam(next(encoders), next(encoders), generator, carry_detail=False).eval()


@_explained
def load_generator(file: Path) -> Generator:
    """From stylegan2-ffhq-config-f.pt, or the one inside the pSp or SAM file."""
    content = _read(file)
    state = content["g_ema"] if "g_ema" in content else _under(content["state_dict"], "decoder.")
    return _generator(state, content["latent_avg"])


@_explained
def load_inversion_encoder(file: Path) -> Encoder:
    """From psp_ffhq_encode.pt, or the one inside the SAM file."""
    state = _read(file)["state_dict"]
    return _encoder(_under(state, "pretrained_encoder.") or _under(state, "encoder."))


@_explained
def load_arcface(file: Path) -> ArcFace:
    """From model_ir_se50.pth."""
    state = _read(file)
    return _filled(lambda: ArcFace(*_stages(state), len(state["output_layer.3.bias"])), state)


@_explained
def load_dex(file: Path) -> Dex:
    """From dex_age_classifier.pth."""
    state = {key.replace("-", "_"): value for key, value in _read(file)["state_dict"].items()}
    widths = [len(state[f"conv{group + 1}_1.bias"]) for group in range(len(Dex.DEPTHS))]
    return _filled(lambda: Dex(widths, len(state["fc6.bias"])), state)


@_explained
def load_lpips(alexnet_file: Path, linear_file: Path) -> Lpips:
    """From torchvision's AlexNet, whose classifier is not used, and LPIPS's alex.pth."""
    convs = {k: v for k, v in _read(alexnet_file).items() if not k.startswith("classifier.")}
    widths = [len(convs[f"features.{key}.bias"]) for key, *_ in Lpips.CONVS]
    return _filled(lambda: Lpips(widths), convs | Lpips.own_keys(_read(linear_file)))


def _read(file: Path) -> Any:
    try:
        if not zipfile.is_zipfile(file):
            return read_old_checkpoint(file)
        return torch.load(file, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, EOFError) as error:
        raise FairageError(
            f"{file} is damaged, or holds more than tensors and plain values. "
            "fairage runs no pickled code."
        ) from error
    except OSError as error:
        raise FairageError(f"{file} cannot be read: {error.strerror}.") from error


def _under(state: State, prefix: str) -> dict[str, Tensor]:
    return {k.removeprefix(prefix): v for k, v in state.items() if k.startswith(prefix)}


def _numbered(state: State, pattern: str, start: int = 0, step: int = 1) -> list[Tensor]:
    """The tensors whose keys are `pattern` with one number after another."""
    keys = (pattern.format(number) for number in count(start, step))
    return [state[key] for key in takewhile(state.__contains__, keys)]


def _stages(state: State) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The widths and depths of an IR-SE trunk."""
    widths = map(len, _numbered(state, "body.{}.res_layer.1.weight"))
    stages = [(width, len(list(units))) for width, units in groupby(widths)]
    return tuple(width for width, _ in stages), tuple(depth for _, depth in stages)


def _encoder(state: State) -> Encoder:
    reads_age = state["input_layer.0.weight"].shape[1] == 4
    widths, depths = _stages(state)
    rows = _numbered(state, "styles.{}.linear.bias")
    halvings = len(widths) + len(_numbered(state, "styles.0.convs.{}.bias", step=2))
    shape = EncoderShape(
        trunk=TrunkShape(widths=widths, depths=depths, stem_stride=1, head="pyramid"),
        size=2**halvings,
        rows=len(rows),
        style_dim=len(rows[0]),
        reads_age=reads_age,
    )
    return _filled(lambda: Encoder(shape), state)


def _generator(state: State, latent_avg: Tensor) -> Generator:
    biases = [state["conv1.activate.bias"], *_numbered(state, "convs.{}.activate.bias", step=2)]
    shape = GeneratorShape(
        channels=tuple(map(len, biases)),
        style_dim=latent_avg.shape[-1],
        mapping_layers=len(_numbered(state, "style.{}.bias", start=1)),
        conditional=False,
    )
    average = latent_avg.expand(shape.rows, -1).clone()
    return _filled(lambda: Generator(shape), {**state, "latent_avg": average})


def _filled[Model: nn.Module](build: Callable[[], Model], state: State) -> Model:
    with torch.device("meta"):  # half a billion random numbers would be thrown away
        model = build()
    layers = (
        name for name, m in model.named_modules() if isinstance(m, nn.BatchNorm1d | nn.BatchNorm2d)
    )
    counters = {f"{name}.num_batches_tracked": torch.tensor(0) for name in layers}  # optional
    model.load_state_dict({**counters, **state}, assign=True)
    return frozen(model)
