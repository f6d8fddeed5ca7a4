"""One self-contained HTML report, and its plots."""
