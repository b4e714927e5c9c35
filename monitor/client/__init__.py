"""A view of a sensor for a front end, free of Qt."""
