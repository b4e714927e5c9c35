"""What every other package builds on: errors, units, blocks of samples and their history."""
