"""Messages and frames over ZeroMQ."""
