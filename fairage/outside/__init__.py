"""Evaluate any aging model from its outputs: `fairage probe` and `fairage evaluate`."""
