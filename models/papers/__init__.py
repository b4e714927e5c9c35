"""The experiments of the two papers, on the networks and the rejection that ship."""
