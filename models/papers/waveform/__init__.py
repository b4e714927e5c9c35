"""Open-set classification of seven waveforms, after arXiv 2110.00252."""
