"""How far a name reaches that is taught from one real recording of a sensor or a remote control. It prints JSON.

Run `BANDWATCH_FIELD_DIR=DIR python benchmarks/teach_remotes.py`. Each `ook_ism` recording is taught in turn, as
`bandwatch teach NAME FILE` does it. The name is then sought in the other recordings, and in copies of its own that are
moved in frequency and weakened.
"""

import json
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from models.recognition.recognisers import load_recognisers
from models.simulation.basics import amplitude, tone, white
from monitor.core.errors import InputError
from monitor.offline import analyze_samples, ended
from monitor.offline.lessons import Choice, lesson_in
from monitor.schema.settings import Settings
from monitor.site import Site
from monitor.site.classes import teach
from monitor.sources import SourceOptions, open_recording

NAME = "taught"
SNRS_DB = (None, 20, 16, 12)


def entries(folder: Path) -> list[dict]:
    listed = [each for name in ("manifest", "more") for each in json.loads((folder / f"{name}.json").read_text())]
    return [each for each in listed if each["file"].startswith("ook_ism")]


def whole(path, options):
    recording = open_recording(path, options)
    return recording.read(0, recording.sample_at(recording.duration_s))


def strongest(emissions):
    return max(emissions, key=lambda each: each.power_dbfs + 10 * np.log10(each.stop_s - each.start_s))


def copies(rng, samples, rate_hz, main):
    """Up to 30 dB weaker, anywhere in the middle 70% of the span, and with noise that leaves these SNRs."""
    for snr_db in SNRS_DB:
        moved = samples * tone(rng, len(samples), rng.uniform(-0.35, 0.35) - main.offset_hz / rate_hz)
        if snr_db:
            noise_dbfs = main.power_dbfs - snr_db + 10 * np.log10(rate_hz / main.bandwidth_hz)
            moved += white(rng, len(samples)) * np.float32(amplitude(noise_dbfs))
        yield moved * np.float32(amplitude(-rng.uniform(10, 30)))


def main() -> None:
    folder, rng = Path(os.environ["BANDWATCH_FIELD_DIR"]), np.random.default_rng(0)
    recognisers, listed = load_recognisers("cpu"), entries(folder)
    opened = {
        each["file"]: (folder / "recordings" / each["file"], SourceOptions(sample_rate_hz=each["sample_rate_hz"]))
        for each in listed
    }
    samples = {file: whole(*opened[file]) for file in opened}

    def is_named(x, rate_hz, site, *, anywhere):
        found = ended(analyze_samples(x, rate_hz, recognisers, site=site))
        return any(
            each.waveform and each.waveform.label == NAME for each in (found if anywhere else [strongest(found)])
        )

    refused, own, others, taken = [], [], 0, []
    for entry in listed:
        file, rate_hz = entry["file"], entry["sample_rate_hz"]
        print(file, file=sys.stderr)
        try:
            lesson = lesson_in([opened[file]], NAME, Choice(), recognisers, Settings())
        except InputError:
            refused.append(file)
            own.append([False] * len(SNRS_DB))
            continue
        with TemporaryDirectory() as data:
            teach(data, {NAME: lesson.examples}, measured=lesson.measured)
            site = Site(data, read_only=True)
        burst = strongest(ended(analyze_samples(samples[file], rate_hz, recognisers)))
        own.append([is_named(x, rate_hz, site, anywhere=False) for x in copies(rng, samples[file], rate_hz, burst)])
        # The first word of a system is its make.
        for other in (each for each in listed if each["system"].split()[0] != entry["system"].split()[0]):
            others += 1
            if is_named(samples[other["file"]], other["sample_rate_hz"], site, anywhere=True):
                taken.append(f"{file} -> {other['file']}")
    results = {
        "recordings": len(listed),
        "refused": refused,
        "own_named": round(float(np.mean(own)), 4),
        "own_named_by_snr_db": dict(zip(map(str, SNRS_DB), np.mean(own, axis=0).round(3).tolist(), strict=True)),
        "other_makes": others,
        "other_makes_named": round(len(taken) / others, 4),
        "wrongly_named": taken,
    }
    print(json.dumps(results, indent=2))


if __name__ == "__main__":
    main()
