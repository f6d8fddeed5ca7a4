"""Checkpoints, kept outside DVC's outputs and keyed by settings, data and code."""

import hashlib
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from fairage.core.storage import file_sha256
from fairage.training.ranks import is_lead
from tasks import paths


def job_key(
    settings: object, inputs: Sequence[Path], sha256: Callable[[Path], str] = file_sha256
) -> str:
    code = [
        Path(module.__file__)
        for module_name, module in sorted(sys.modules.items())
        if module_name.startswith("fairage.") and module.__file__
    ]
    identity = [repr(settings), *map(sha256, [*inputs, *code])]
    return hashlib.sha256("\n".join(identity).encode()).hexdigest()[:16]


@contextmanager
def checkpoint_for(name: str, settings: object, inputs: Sequence[Path]) -> Iterator[Path]:
    """Yield a file that only the same job finds again. It is removed once the job is done."""
    path = paths.CHECKPOINTS / f"{name}-{job_key(settings, inputs)}.safetensors"
    if path.exists() and is_lead():
        print(f"Resuming {name} from {path}")
    yield path
    if is_lead():
        path.unlink(missing_ok=True)
