"""Scanning: quick visits find what is new across wide ranges, and long ones take it through the engine."""
