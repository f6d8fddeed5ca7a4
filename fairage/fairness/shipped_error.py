"""The shipped judge's verdicts on UTKFace's test faces, beside their labels."""

import pandas as pd

from fairage.core.shipped import SHIPPED
from fairage.core.storage import read_table

VERDICTS_FILE = SHIPPED / "judge_verdicts.parquet"


def shipped_verdicts() -> pd.DataFrame:
    return read_table(VERDICTS_FILE)
