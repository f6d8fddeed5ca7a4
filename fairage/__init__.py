"""Measure how face-aging models change perceived race, and train them not to."""
