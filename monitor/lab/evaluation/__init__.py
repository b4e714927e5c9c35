"""Measuring the whole pipeline on freshly generated scenes."""
