"""Radios through the system's SoapySDR library. Only the capture process loads it."""
