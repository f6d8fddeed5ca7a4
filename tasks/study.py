"""Stage: the tables and plots of the preset's study, if it has one, and its runs in MLflow."""

from tasks import paths
from tasks.stage import raw_section, run


def main() -> None:
    paths.STUDY.mkdir(parents=True, exist_ok=True)
    if raw_section("study") is not None:
        from tasks.study_results import write_results  # slow to import

        write_results()


if __name__ == "__main__":
    run(main)
