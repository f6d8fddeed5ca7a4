"""The shipped judge's verdicts on UTKFace's test faces, beside their labels."""

import pandas as pd

from fairage.core.parquet import read_table
from fairage.core.shipped import SHIPPED

VERDICTS_FILE = SHIPPED / "judge_verdicts.parquet"


def shipped_verdicts() -> pd.DataFrame:
    return read_table(VERDICTS_FILE)
