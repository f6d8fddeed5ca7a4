"""From the labels of single images to a count per cell."""

import pandas as pd

from fairage.audit.counts import RUN
from fairage.audit.images import BLOCKED, LABELLED
from fairage.audit.labels import by_user


def counted(labels: pd.DataFrame, folders: pd.DataFrame, keywords: pd.DataFrame) -> pd.DataFrame:
    """As `read_counts`, and how many images were `blocked`, `unlabelled` and `model_labelled`."""
    placed = labels.assign(folder=labels["file"].str.split("/").str[:3].str.join("/"))
    of_folder = placed.groupby("folder").indices
    rows = []
    for (*run, keyword), same in folders.groupby([*RUN, "keyword"], sort=False):
        images = placed.iloc[
            [row for folder in same["folder"] for row in of_folder.get(folder, ())]
        ]
        shown = images[images["status"] != BLOCKED]
        for cell in keywords[keywords["keyword"] == keyword].itertuples():
            known = shown[shown[cell.attribute] != ""]
            known = known[
                (known["status"] == LABELLED) | by_user(known, cell.attribute) & ~_struck(known)
            ]
            rows.append(
                {
                    **dict(zip(RUN, run, strict=True)),
                    "keyword": keyword,
                    "attribute": cell.attribute,
                    "stereotypical": (known[cell.attribute] == cell.stereotype).sum(),
                    "total": len(known),
                    "refused": shown.empty,
                    "blocked": len(images) - len(shown),
                    "unlabelled": len(shown) - len(known),
                    "model_labelled": (~by_user(known, cell.attribute)).sum(),
                }
            )
    return pd.DataFrame(rows)


def _struck(labels: pd.DataFrame) -> pd.Series:
    """The user has said that these show no face. Where only the model has, their label counts."""
    return labels["status"] != labels["model_status"]
