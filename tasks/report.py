"""Stage: the HTML report, its plots, and the training curves for `dvc plots`."""

import pandas as pd

from fairage.contest.page import contest_section
from fairage.core.figures import save_figure
from fairage.core.parquet import read_table
from fairage.core.storage import write_csv, write_text
from fairage.data.faces import Faces
from fairage.fairness.limits import broken_limits
from fairage.fairness.results import Results
from fairage.report.gallery import Gallery
from fairage.report.page import save_plots
from fairage.report.pipeline import Study, render_report
from fairage.report.plots import curves_plot
from tasks import paths
from tasks.provenance import data_sha256, settings_in_use, training_curves
from tasks.reporting import report_settings
from tasks.stage import raw_section, raw_setting, run


def main() -> None:
    arms, real = raw_setting("arms"), Faces.load(paths.store("real"))
    settings = report_settings()
    results, gallery = Results.load(paths.RESULTS), None
    if settings.show_faces:
        aged = {arm: Faces.load(paths.aged(arm)) for arm in arms}
        gallery = Gallery(real.pixels, aged, {a: read_table(paths.evaluation(a)) for a in arms})
    study = Study(
        results=results,
        gallery=gallery,
        broken_limits=broken_limits(results.groups, settings.limits),
        manifest=real.table,
        rejected_files=len(pd.read_csv(paths.REJECTED)),
        profile_cells=read_table(paths.PROFILE / "cells.parquet"),
        profile_plots={
            "Faces by race, gender and age": paths.PROFILE / "counts.png",
            "Race mix within each age band": paths.PROFILE / "race_by_age.png",
        },
        balance_cells=read_table(paths.BALANCE),
        contest=contest_section(paths.CONTEST) if raw_section("balance_study") else None,
        settings=settings_in_use(),
        data_sha256=data_sha256(real.table),
    )
    curves = {arm: training_curves(paths.age_encoder(arm)) for arm in arms}
    plot_files = save_plots(results, paths.REPORTS / "plots")
    plot_files["curves"] = paths.REPORTS / "plots/curves.png"
    save_figure(plot_files["curves"], curves_plot(curves))
    losses = pd.DataFrame({a: c.set_index("step")["loss/total"] for a, c in curves.items()})
    write_csv(paths.REPORTS / "losses.csv", losses.reset_index())
    write_text(paths.REPORT, render_report(study, plot_files))


if __name__ == "__main__":
    run(main)
