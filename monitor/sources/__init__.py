"""Recordings and radios. `monitor.feed` streams any of them; `open_recording` gives random access to a file."""

from monitor.schema.options import MissingFormat, MissingRate, SourceOptions
from monitor.sources.recording import Recording, open_recording

__all__ = ["MissingFormat", "MissingRate", "Recording", "SourceOptions", "open_recording"]
