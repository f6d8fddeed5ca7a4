"""Synthetic faces for the thin cells of a training split."""
