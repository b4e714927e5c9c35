"""The bandwatch engine and its command line."""
