"""From IQ samples to sound: `tuning` chooses a channel, and `demodulator` listens to it."""
