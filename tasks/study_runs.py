"""Stage: train and evaluate every arm and seed of the preset's study, if it has one."""

from fairage.core.storage import write_json
from tasks import paths
from tasks.stage import raw_section, run


def main() -> None:
    if raw_section("study") is None:
        write_json(paths.STUDY_RUNS / "no_study.json", {})  # DVC warns of an empty folder
    else:
        from tasks.study_pool import finish_runs  # slow to import, and most presets have no study

        finish_runs()


if __name__ == "__main__":
    run(main)
