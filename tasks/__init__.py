"""One thin module per DVC stage: read settings and inputs, call fairage, write outputs."""

import gc
import os

gc.set_threshold(*gc.get_threshold()[:2], 1000)  # or importing PyTorch sets off full collections

# These libraries read their switches as they are imported.
os.environ.update(
    HF_HUB_DISABLE_TELEMETRY="1", MLFLOW_DISABLE_TELEMETRY="true", MLFLOW_MODEL_CATALOG_URI=""
)
os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
os.environ.setdefault("MLFLOW_LOGGING_LEVEL", "WARNING")
os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "3")  # its own 7 take four minutes
