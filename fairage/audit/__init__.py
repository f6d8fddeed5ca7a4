"""The stereotype audit of image generators."""
