"""Who is in a dataset, and who is missing."""
