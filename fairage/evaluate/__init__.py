"""Measure real and aged faces: judges, identity, realism and skin tone."""
