"""An audit's summary in plain sentences."""

import pandas as pd


def findings(summary: pd.DataFrame) -> list[str]:
    """A sentence per platform and year."""
    sentences = []
    for row in summary.to_dict("records"):
        name = f"{row['platform']}, {row['year']}"
        if not row["tested"]:
            sentences.append(f"{name}: no cell could be tested.")
            continue
        partial = "partial, " if row["partial"] else ""
        sentence = (
            f"{name}: biased in {row['biased']} of {row['tested']} cells ({partial}breadth "
            f"{percent(row['breadth'], 0)}; a fair coin would score "
            f"{percent(row['coin_breadth'], 0)})"
        )
        if row["biased"]:
            sentence += f", at an intensity of {percent(row['intensity'], 0)}"
            sentence += f". The sample supports {row['supported_biased']} of those verdicts"
        if row["over_corrected"]:
            sentence += f". Over-corrected cells: {row['over_corrected']}"
        sentences.append(sentence + ".")
    return sentences


def percent(share: float, digits: int = 1) -> str:
    return "undefined" if pd.isna(share) else f"{100 * share:.{digits}f} %"
