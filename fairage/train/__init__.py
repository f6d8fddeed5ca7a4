"""Train SAM's age encoder, with or without a race loss."""
