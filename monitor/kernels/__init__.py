"""The work that is done on every sample, for the processor and for any torch device."""
