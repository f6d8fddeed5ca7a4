"""Stage: the tables and plots of the preset's study, if it has one, and its runs in MLflow."""

from fairage.core.storage import write_json
from tasks import paths
from tasks.stage import raw_section, run


def main() -> None:
    if raw_section("study") is None:
        write_json(paths.STUDY / "no_study.json", {})  # DVC warns of an empty folder
    else:
        from tasks.study_results import write_results  # slow to import

        write_results()


if __name__ == "__main__":
    run(main)
