"""Generated signals: what the recognisers learn from, and the scenes that test them."""
