"""Age ordinary photos: find the face, age it, and blend it back in."""
