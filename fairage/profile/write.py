"""Write a profile: its tables, its plots and its page."""

from pathlib import Path

import numpy as np
from PIL import Image

from fairage.core.figures import save_figure
from fairage.core.parquet import write_table
from fairage.core.storage import write_csv, write_text
from fairage.data.vocabulary import ATTRIBUTES
from fairage.page.grid import count_grid
from fairage.page.render import PAGE, render_page
from fairage.profile import grids
from fairage.profile.findings import findings, percent, reason_counts
from fairage.profile.groups import GROUPINGS
from fairage.profile.measure import Profile
from fairage.profile.plots import counts_plot, race_by_age_plot, skin_tone_plot
from fairage.profile.quality import FAULTS

MOST_REASONS = 12


def write_profile(profile: Profile, folder: Path) -> None:
    groups, faces = profile.groups, profile.faces
    for name in ("groups", "skew", "quality"):
        write_table(folder / f"{name}.parquet", getattr(profile, name))
    per_face = ["file", "skin_tone", "sharpness", *FAULTS, "cluster"]
    write_table(folder / "measures.parquet", faces[per_face])
    cells = groups[groups["by"] == "_".join(ATTRIBUTES)]
    write_table(folder / "cells.parquet", cells[[*ATTRIBUTES, "faces"]])
    for name, by in GROUPINGS.items():
        columns = [*by, "faces", "share", "target_share", "lacking", "to_add"]
        write_csv(folder / f"by_{name}.csv", groups.loc[groups["by"] == name, columns])
    write_csv(folder / "copies.csv", profile.copies)
    write_csv(folder / "leaks.csv", profile.leaks)
    figures = {
        "counts": counts_plot(groups),
        "race_by_age": race_by_age_plot(groups),
        "skin_tone": skin_tone_plot(faces, groups),
    }
    for name, figure in figures.items():
        save_figure(folder / f"{name}.png", figure)
    write_text(folder / PAGE, _page(profile, {name: folder / f"{name}.png" for name in figures}))


def _page(profile: Profile, plots: dict[str, Path]) -> str:
    groups, faces = profile.groups, profile.faces
    reasons = reason_counts(profile.rejected).head(MOST_REASONS).to_frame("Files")
    by_source = {
        name: count_grid(name, faces.groupby(["dataset", name]).size().unstack(fill_value=0))
        for name in ("split", "crop")
    }
    strips = [Image.fromarray(np.concatenate(row, axis=1)) for row in profile.cluster_faces]
    return render_page(
        "profile/profile.html.jinja",
        profile=profile,
        findings=findings(profile),
        datasets=faces["dataset"].unique(),
        model_labelled=(faces["model_labelled"] != "").any(),
        plots=plots,
        shares=[grids.share_grid(groups, attribute) for attribute in ATTRIBUTES],
        race_by_age=grids.cell_grid(groups, ["race"], "age_band"),
        cells=[
            grids.cell_grid(groups, ["race"], "gender"),
            grids.cell_grid(groups, ["gender"], "age_band"),
            grids.cell_grid(groups, ["race", "gender"], "age_band"),
        ],
        skew=grids.skew_grid(profile.skew),
        quality=grids.quality_grid(profile.quality),
        clusters=list(zip(profile.clusters["share"].map(percent), strips, strict=True)),
        reasons=count_grid("Reasons", reasons),
        by_source=by_source,
    )
