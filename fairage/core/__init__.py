"""What every stage shares: errors, settings, labels, devices and stored formats."""
