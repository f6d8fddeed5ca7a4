"""Read files that PyTorch wrote before its zip format, which its safe loader now refuses.

Such a file is five pickles, of which the fourth is the content and the fifth lists its storages.
Each storage follows as a count and raw values.
"""

import os
import pickle
from collections import OrderedDict
from pathlib import Path
from typing import IO, Any

import torch
from torch import Tensor

_MAGIC_NUMBER = 0x1950A86A20F9469CFC6C
_COUNT_BYTES = 8
_STORAGES = {
    "FloatStorage": torch.float32,
    "HalfStorage": torch.float16,
    "DoubleStorage": torch.float64,
    "LongStorage": torch.int64,
}


def _view(storage: Tensor, offset: int, size: Any, stride: Any, *_: object) -> Tensor:
    return storage.as_strided(size, stride, offset)  # which checks its bounds


_CALLABLE = {
    ("collections", "OrderedDict"): OrderedDict,
    ("torch._utils", "_rebuild_tensor"): _view,
    ("torch._utils", "_rebuild_tensor_v2"): _view,
    ("torch._utils", "_rebuild_parameter"): lambda tensor, *_: tensor,
}


class _TensorsOnly(pickle.Unpickler):
    def __init__(self, file: IO[bytes], storages: dict[str, Tensor]) -> None:
        super().__init__(file, encoding="utf-8")
        self.storages, self.room_bytes = storages, os.fstat(file.fileno()).st_size

    def find_class(self, module: str, name: str) -> Any:
        if module in ("torch", "torch.cuda") and name in _STORAGES:
            return _STORAGES[name]
        if (module, name) not in _CALLABLE:
            raise pickle.UnpicklingError(f"it asks for {module}.{name}")
        return _CALLABLE[module, name]

    def persistent_load(self, description: Any) -> Tensor:
        _, dtype, key, _device, count, *view = description
        if key not in self.storages:
            self.room_bytes -= count * dtype.itemsize
            if self.room_bytes < 0:
                raise EOFError("its tensors are larger than it is")
            self.storages[key] = torch.empty(count, dtype=dtype)
        if any(view):
            raise pickle.UnpicklingError("it holds a view of a storage, as no official file should")
        return self.storages[key]


def read_old_checkpoint(path: Path) -> Any:
    """Raises UnpicklingError or EOFError if the file is damaged, or holds anything but data."""
    storages: dict[str, Tensor] = {}
    with path.open("rb") as file:
        if _TensorsOnly(file, storages).load() != _MAGIC_NUMBER:
            raise pickle.UnpicklingError("it is no PyTorch file")
        *_, content, keys = (_TensorsOnly(file, storages).load() for _ in range(4))
        if set(keys) != set(storages):
            raise pickle.UnpicklingError("a tensor has no values")
        for key in keys:
            file.seek(_COUNT_BYTES, os.SEEK_CUR)
            if file.readinto(storages[key].numpy().data) != storages[key].nbytes:
                raise EOFError("it is cut short")
    return content
