"""Stage: train and evaluate every arm and seed of the preset's study, if it has one."""

from tasks import paths
from tasks.stage import raw_section, run


def main() -> None:
    paths.STUDY_RUNS.mkdir(parents=True, exist_ok=True)
    if raw_section("study") is not None:
        from tasks.study_pool import finish_runs  # slow to import, and most presets have no study

        finish_runs()


if __name__ == "__main__":
    run(main)
