"""Stage: tell ingest that one of `more_sources` has changed.

DVC cannot put a list into one stage's `deps`, but it can give each entry a stage of its own.
"""

import uuid

from fairage.core.storage import write_json
from tasks import paths
from tasks.stage import run


def main(name: str) -> None:
    write_json(paths.WATCHED / f"{name}.json", {"change": uuid.uuid4().hex})


if __name__ == "__main__":
    run(main)
