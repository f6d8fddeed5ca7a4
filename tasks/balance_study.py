"""Stage: the preset's balancing study, if it has one, and its runs in MLflow."""

from fairage.core.storage import write_json
from tasks import paths
from tasks.stage import raw_section, run


def main() -> None:
    if raw_section("balance_study") is None:
        for folder in (paths.CONTEST, paths.CONTEST_RUNS):
            write_json(folder / "no_study.json", {})  # DVC warns of an empty folder
    else:
        from tasks.contest_results import write_results  # slow to import

        write_results()


if __name__ == "__main__":
    run(main)
