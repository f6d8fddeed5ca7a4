"""Prefect flows. They run the graph in dvc.yaml, on DVC's cache."""

import os

# Prefect reads these as it is imported.
os.environ["DO_NOT_TRACK"] = "1"
os.environ["PREFECT_SERVER_ANALYTICS_ENABLED"] = "false"
