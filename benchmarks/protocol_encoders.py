"""Hold the matchers against other people's encoders and decoders, through the whole engine at 20 dB.

Needs Debian's `direwolf`, `minimodem`, `multimon-ng` and `gr-rds`. Exits with 1 if a check fails.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy.io import wavfile

from models.dsp.bands import occupied_band
from models.simulation.basics import oscillator, resample, tone, unit, white
from monitor.offline import analyze_samples, ended, load_recognisers

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.models.measure import standards

SNR_DB = 20
GNURADIO_PYTHON = "/usr/bin/python3"
RNG = np.random.default_rng(0)


def run(*command, text=""):
    done = subprocess.run(
        list(map(str, command)), input=text, capture_output=True, text=True, errors="replace", check=True
    )
    return done.stdout


def heard(x, rate_hz, recognisers):
    """The emission with the most energy."""
    width, lead = np.ptp(occupied_band(x)), round(0.5 * rate_hz)
    samples = white(RNG, len(x) + 2 * lead) * np.float32((10 ** (-SNR_DB / 10) / width) ** 0.5)
    samples[lead:-lead] += unit(x) * tone(RNG, len(x), 0.07)
    emissions = ended(analyze_samples(0.01 * samples, rate_hz, recognisers))
    return max(emissions, key=lambda each: 10 ** (each.power_dbfs / 10) * (each.stop_s - each.start_s))


def sound_of(path):
    rate_hz, sound = wavfile.read(path)
    return sound / np.abs(sound).max(), rate_hz


def direwolf(path, baud):
    run("gen_packets", "-r", 96000, "-B", baud, "-o", path)
    sound, rate_hz = sound_of(path)
    return oscillator(3000 * sound / rate_hz), rate_hz


def minimodem(path, mode):
    text = "THE QUICK BROWN FOX JUMPS OVER THE LAZY DOG 0123456789\n" * 2
    run("minimodem", "--tx", "-R", 12000, "-f", path, mode, text=text)
    sound, rate_hz = sound_of(path)
    return np.fft.ifft(np.fft.fft(sound) * (np.fft.fftfreq(len(sound)) > 0)).astype(np.complex64), rate_hz


def gr_rds(path):
    run(GNURADIO_PYTHON, Path(__file__).with_name("protocol_encoders_rds.py"), path, "GR RDS 1")
    return np.fromfile(path, np.complex64), 456e3


def discriminated(path, x, rate_hz, audio_rate_hz):
    sound = resample(
        np.pad(np.angle(x[1:] * x[:-1].conj()), 8000).astype(np.float32),
        round((len(x) + 15999) * audio_rate_hz / rate_hz),
    )
    wavfile.write(path, audio_rate_hz, (sound.real / np.abs(sound).max() * 20000).astype(np.int16))


def main():
    recognisers, checks = load_recognisers("cpu"), {}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "signal.wav")
        for baud in (1200, 9600):
            found = heard(*direwolf(path, baud), recognisers)
            is_right = found.protocol == "ax25" and found.parameters["symbol_rate_hz"] == baud
            checks[f"direwolf, {baud} Bd: {found.protocol_evidence}"] = is_right
        for mode, rate_hz, deviation_hz in (("rtty", 45.45, 85), ("300", 300, 100), ("1200", 1200, 500)):
            found = heard(*minimodem(path, mode), recognisers).parameters
            # RTTY's stop element is a bit and a half long, so its edges lie on a clock of half-bits.
            is_right = abs(found.get("symbol_rate_hz", 0) / rate_hz / (1 + (mode == "rtty")) - 1) < 0.01
            checks[f"minimodem, {mode}: {found}"] = (
                is_right and abs(found.get("deviation_hz", 0) / deviation_hz - 1) < 0.1
            )
        found = heard(*gr_rds(path), recognisers)
        checks[f"gr-rds: {found.protocol}, {found.station}"] = found.station == "GR RDS 1"
        # Here the other program decodes what the tests send to the matcher.
        discriminated(path, *standards.ais(RNG), 48000)
        checks["direwolf decodes the tests' AIS"] = "AIVDM" in run("atest", "-B", "AIS", path)
        discriminated(path, *standards.pocsag(RNG), 22050)
        path.write_bytes(wavfile.read(path)[1].tobytes())
        decoded = run("multimon-ng", "-a", "POCSAG1200", "-b", 0, "-t", "raw", path)
        checks["multimon-ng decodes the tests' POCSAG"] = "Address" in decoded
    for check, has_passed in checks.items():
        print("ok  " if has_passed else "FAIL", check)
    sys.exit(not all(checks.values()))


if __name__ == "__main__":
    main()
