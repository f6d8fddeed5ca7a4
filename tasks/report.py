"""Stage: the HTML report, its plots, and the training curves for `dvc plots`."""

import pandas as pd

from fairage.core.figures import save_figure
from fairage.core.storage import read_table, write_csv, write_text
from fairage.data.faces import Faces
from fairage.lifespan.strips import group_strips
from fairage.report.page import Study, render_report, study_plots
from tasks import paths
from tasks.provenance import data_sha256, settings_in_use, training_curves
from tasks.stage import raw_setting, run


def main() -> None:
    arms, real = raw_setting("arms"), Faces.load(paths.store("real"))
    study = Study(
        fairness=read_table(paths.FAIRNESS),
        strips={a: group_strips(real, Faces.load(paths.aged(a))) for a in arms},
        curves={arm: training_curves(paths.age_encoder(arm)) for arm in arms},
        manifest=real.table,
        rejected_files=len(pd.read_csv(paths.REJECTED)),
        profile_cells=read_table(paths.PROFILE / "cells.parquet"),
        profile_plots={
            "Faces by race, gender and age": paths.PROFILE / "counts.png",
            "Race mix within each age band": paths.PROFILE / "race_by_age.png",
        },
        balance_cells=read_table(paths.BALANCE),
        settings=settings_in_use(),
        data_sha256=data_sha256(real.table),
    )
    plot_files = {}
    for name, figure in study_plots(study).items():
        plot_files[name] = paths.REPORTS / f"plots/{name}.png"
        save_figure(plot_files[name], figure)
    losses = pd.DataFrame({a: c.set_index("step")["loss/total"] for a, c in study.curves.items()})
    write_csv(paths.REPORTS / "losses.csv", losses.reset_index())
    write_text(paths.REPORT, render_report(study, plot_files))


if __name__ == "__main__":
    run(main)
