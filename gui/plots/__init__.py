"""The spectrum, the waterfall and what is drawn over them."""
