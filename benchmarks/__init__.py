"""Timings beside a peer, in one run. They are not tests."""
