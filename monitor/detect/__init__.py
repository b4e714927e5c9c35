"""From samples to power that stands out: the spectrogram, the noise floor and CFAR detection."""
