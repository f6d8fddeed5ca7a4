"""Stage: the teacher, the selector or the judge."""

from typing import TYPE_CHECKING

from tasks.pinned import pinned_part
from tasks.stage import run

if TYPE_CHECKING:
    from fairage.pretrain.classifier import Role


def main(role: Role) -> None:
    if pinned := pinned_part(role):
        pinned.install(role)
    else:
        from tasks.make_classifier import make_classifier  # slow to import

        make_classifier(role)


if __name__ == "__main__":
    run(main)
