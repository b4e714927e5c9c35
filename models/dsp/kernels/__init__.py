"""Inner loops, compiled for this processor at their first use."""
