"""From measurements of single faces to figures per group, with intervals."""
