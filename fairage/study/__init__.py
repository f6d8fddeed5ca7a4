"""The study of the race loss: many arms and seeds on one set of frozen parts."""
