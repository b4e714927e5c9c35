"""The engine's stage that measures emissions: which, when, and within what budget. See docs/protocols.md."""
