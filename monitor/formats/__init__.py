"""File forms: what their headers and names say, and where their samples lie."""
