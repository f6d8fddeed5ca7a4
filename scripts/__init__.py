"""Maintenance commands for this repository."""
