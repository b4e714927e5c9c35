"""What the window shows, as plain objects. Nothing here imports Qt."""
