"""From a folder or archive of faces to a store with a stable, leak-free split."""
