"""Stage: tables and plots of the dataset's skew."""

from fairage.core.figures import save_figure
from fairage.core.storage import read_table, write_csv, write_table
from fairage.profile.counts import cell_counts, shares
from fairage.profile.plots import counts_plot, race_by_age_plot
from tasks import paths
from tasks.stage import run

GROUPINGS = (["race"], ["gender"], ["age_band"], ["race", "gender"], ["race", "age_band"])


def main() -> None:
    cells = cell_counts(read_table(paths.MANIFEST))
    write_table(paths.PROFILE / "cells.parquet", cells)
    for by in GROUPINGS:
        write_csv(paths.PROFILE / f"by_{'_'.join(by)}.csv", shares(cells, by))
    save_figure(paths.PROFILE / "counts.png", counts_plot(cells))
    save_figure(paths.PROFILE / "race_by_age.png", race_by_age_plot(cells))


if __name__ == "__main__":
    run(main)
