"""One thin module per DVC stage: read settings and inputs, call fairage, write outputs."""

import os

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # read when the hub client is imported
