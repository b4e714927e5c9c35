"""The desktop monitor: a client of an engine that runs in another process."""
