"""Saves the samples that an emission was judged on."""

from pathlib import Path

import numpy as np

from monitor.messages import Emission
from monitor.service.control import Evidence
from monitor.service.recorder import sigmf_pair
from monitor.sigmf_out import write_recording


def export_emission(path: Path, emission: Emission, evidence: Evidence) -> Path:
    """Writes the cut-out as SigMF with one annotation, and returns the metadata file. Never overwrites."""
    samples = np.frombuffer(evidence.samples, "<c8")
    middle_hz = emission.offset_hz - evidence.offset_hz
    center_hz = None if emission.center_hz is None else emission.center_hz - middle_hz
    middle_hz += center_hz or 0.0
    annotation = {
        "core:sample_start": 0,
        "core:sample_count": len(samples),
        "core:freq_lower_edge": middle_hz - emission.bandwidth_hz / 2,
        "core:freq_upper_edge": middle_hz + emission.bandwidth_hz / 2,
        "core:label": emission.waveform.label if emission.waveform else "unjudged",
    }
    description = (
        f"Emission {emission.id} of run {emission.run} on {emission.sensor}, "
        f"cut out {evidence.start_s:.6f} s into the stream at an offset of {evidence.offset_hz:.0f} Hz."
    )
    meta_path = sigmf_pair(path)[1]
    write_recording(meta_path, samples, evidence.sample_rate_hz, center_hz, [annotation], description)
    return meta_path
