"""From samples to tracked, measured and recognised emissions."""
