"""Spectrograms for people: frames for a live view, and finer pictures from samples."""
