"""What deserves an alert, and when an alert is raised and cleared."""
