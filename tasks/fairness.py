"""Stage: every metric per group, with intervals, and the arms' differences."""

import json

from fairage.core.storage import FORMAT_VERSION, read_table, write_table, write_text
from fairage.fairness.table import fairness_table, headline
from tasks import paths
from tasks.stage import raw_setting, run


def main() -> None:
    arms = {arm: read_table(paths.evaluation(arm)) for arm in raw_setting("arms")}
    table = fairness_table(arms, read_table(paths.JUDGED_SOURCES))
    write_table(paths.FAIRNESS, table)
    # The version goes inside each entry, so that the top level holds only the arms' names.
    metrics = {
        arm: {"format_version": FORMAT_VERSION, **figures}
        for arm, figures in headline(table).items()
    }
    write_text(paths.METRICS, json.dumps(metrics, indent=2) + "\n")


if __name__ == "__main__":
    run(main)
