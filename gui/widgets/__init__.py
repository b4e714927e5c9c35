"""Small parts that panels and plots share."""
