"""Saves the samples that an emission was judged on."""

from pathlib import Path

import numpy as np

from monitor.formats.sigmf_out import annotation, write_recording
from monitor.schema.control import Evidence
from monitor.schema.merges import SPARKS, is_sparks
from monitor.schema.messages import Emission


def export_emission(path: Path, emission: Emission, evidence: Evidence) -> Path:
    """Writes the cut-out as SigMF with one annotation, and returns the metadata file. Never overwrites."""
    samples = np.frombuffer(evidence.samples, "<c8")
    middle_hz = emission.offset_hz - evidence.offset_hz
    center_hz = None if emission.center_hz is None else emission.center_hz - middle_hz
    middle_hz += center_hz or 0.0
    label = emission.waveform.label if emission.waveform else SPARKS if is_sparks(emission) else "unjudged"
    marked = annotation(0, len(samples), middle_hz, emission.bandwidth_hz, label, snr_db=emission.snr_db)
    description = (
        f"Emission {emission.id} of run {emission.run} on {emission.sensor}, "
        f"cut out {evidence.start_s:.6f} s into the stream at an offset of {evidence.offset_hz:.0f} Hz."
    )
    return write_recording(path, samples, evidence.sample_rate_hz, center_hz, [marked], description)
