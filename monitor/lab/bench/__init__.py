"""Speed, latency and memory, measured beside a peer."""
