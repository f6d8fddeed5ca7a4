"""A workspace outside the checkout: laying it out, and what this machine can do in it."""
