"""The networks. Sizes are settings, so one class serves every resolution."""
