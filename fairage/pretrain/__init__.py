"""Recipes for the frozen parts: generator, inversion encoder and classifiers."""
