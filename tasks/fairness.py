"""Stage: every metric per group, with intervals, and the arms' differences."""

import json

from fairage.core.parquet import read_table
from fairage.fairness.results import fairness_results
from tasks import paths
from tasks.stage import raw_setting, run


def main() -> None:
    arms = {arm: read_table(paths.evaluation(arm)) for arm in raw_setting("arms")}
    taught = {
        (arm, judge) for arm in arms for judge in json.loads(paths.TAUGHT.read_bytes())["arms"][arm]
    }
    results = fairness_results(arms, read_table(paths.JUDGED_SOURCES), taught=taught)
    results.save(paths.RESULTS, paths.METRICS)


if __name__ == "__main__":
    run(main)
