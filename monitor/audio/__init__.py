"""The sound of an emission: as a WAV file, or as a stream for the window."""
