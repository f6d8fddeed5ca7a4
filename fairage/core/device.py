"""Where the networks run, and at what precision."""

import ctypes
import functools
import platform
from collections.abc import Iterator
from contextlib import AbstractContextManager

import numpy as np
import numpy.typing as npt
import torch
from torch import Tensor

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


@functools.cache
def best_device() -> torch.device:
    if platform.libc_ver()[0] == "glibc":
        # glibc hands big freed blocks back to the kernel, so every step would fault them in again.
        for option in (_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(option, 2**30)
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def card_gigabytes(device: torch.device) -> int:
    return torch.cuda.get_device_properties(device).total_memory >> 30


def working_type(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware has it. Emulated, it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def mixed_precision(device: torch.device) -> torch.autocast:
    reduced = working_type(device) == torch.bfloat16
    return torch.autocast(device.type, torch.bfloat16 if reduced else None, enabled=reduced)


def full_precision() -> AbstractContextManager[None]:
    """Left to itself, a GPU rounds the inputs of a float32 convolution to 10 bits."""
    return torch.backends.cudnn.flags(enabled=True, allow_tf32=False)


@functools.cache
def constant(values: tuple[float, ...], device: torch.device) -> Tensor:
    """Sent to the device once: a CUDA graph cannot hold a copy from the host."""
    return torch.tensor(values, device=device)


def to_images(pixels: npt.NDArray[np.uint8], device: torch.device) -> Tensor:
    """From (n, side, side, 3) bytes to (n, 3, side, side) in [-1, 1], channels last in memory."""
    return torch.tensor(pixels, device=device).permute(0, 3, 1, 2) / 127.5 - 1


def to_pixels(images: Tensor) -> npt.NDArray[np.uint8]:
    levels = ((images.float() + 1) * 127.5).round().clamp(0, 255)
    return levels.permute(0, 2, 3, 1).to("cpu", torch.uint8).contiguous().numpy()


def image_batches(pixels: npt.NDArray[np.uint8], batch_size: int = 64) -> Iterator[Tensor]:
    for start in range(0, len(pixels), batch_size):
        yield to_images(pixels[start : start + batch_size], best_device())
