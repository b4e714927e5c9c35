"""What every other package builds on: array types, labels, errors, atomic files and child processes."""
