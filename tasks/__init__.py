"""One thin module per DVC stage: read settings and inputs, call fairage, write outputs."""
