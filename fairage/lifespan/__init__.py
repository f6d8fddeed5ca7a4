"""Age faces, and lay the results out as strips."""
