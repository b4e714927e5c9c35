"""Make the stored-format fixtures of a release. Run it with that release installed, and never again afterwards.

    python tests/released/make.py tests/released/0.2.1

`expected/` holds what that release printed when it read its own files.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

RECORDINGS = Path(__file__).resolve().parents[2] / "recordings"

CONFIGURATION = """\
version = 1
sensor = "roof"
data_dir = "data"
publish = "tcp://127.0.0.1:*"
device = "cpu"
novelty_threshold = 0.99
baseline = true
protect_gnss = true

[source]
address = "soapy:driver=rtlsdr"
center = "433.92 MHz"
rate = "2.4 MS/s"
gain = { TUNER = 30 }
antenna = "RX"
ppm = -2
settings = { direct_samp = 0 }
settle_s = "100 ms"
stall_s = 5

[storage]
history_mb = 50
clips_mb = 1

[[protect]]
name = "Crane remote"
band = "434.6 to 434.7 MHz"

[[ignore]]
frequency = "433.5 MHz"
max_power_dbfs = -50

[[allow]]
name = "Weather station"
frequency = "433.92 MHz"
width = "100 kHz"
label = ["ook", "fsk"]

[[rule]]
name = "Any OFDM"
label = "ofdm"
min_duration_s = "50 ms"
"""

WINDOW = """\
from pathlib import Path
from gui.state.preferences import Preferences, save
from monitor.feed import SourceOptions
chosen = Preferences(colour_map="magma", auto_levels=False, low_db=-110, span_s=5.0, sound=True, layout={"x": b"1"})
chosen.remember("soapy:driver=rtlsdr", SourceOptions(center_hz=433.92e6, sample_rate_hz=2.4e6, gain=30.0))
save(chosen, Path("gui.json"))
"""


def bandwatch(*arguments):
    command = [sys.executable, "-m", "monitor", *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout


def main(folder):
    (folder / "expected").mkdir(parents=True)
    os.chdir(folder)
    Path("sensor.toml").write_text(CONFIGURATION)
    site = ("--config", "sensor.toml")
    with tempfile.TemporaryDirectory() as scratch:
        dated = Path(scratch, "unknown.sigmf-meta")
        shutil.copy(RECORDINGS / "unknown.sigmf-data", scratch)
        meta = json.loads((RECORDINGS / dated.name).read_text())
        meta["captures"][0]["core:datetime"] = "2026-05-04T03:00:00.000000Z"
        dated.write_text(json.dumps(meta))
        bandwatch("run", dated, "--quiet", *site)
        bandwatch("run", RECORDINGS / "band.sigmf-meta", "--quiet", *site)
        bandwatch("teach", "heater", "--group", "unknown-1", *site)
        bandwatch("teach", "--export", "classes.json", *site)
        for recogniser in ("waveform", "jamming"):
            bandwatch("train", recogniser, "--out", "models", "--examples", 600, "--epochs", 8, "--work", scratch)
    subprocess.run([sys.executable, "-c", WINDOW], check=True)
    for name, arguments in {
        "history.jsonl": ("history", "--json", *site),
        "history.csv": ("history", "--csv", *site),
        "history.txt": ("history", *site),
        "groups.txt": ("teach", "--groups", *site),
        "classes.txt": ("teach", "--list", *site),
        "baselines.txt": ("baseline", *site),
        "models.jsonl": ("analyze", RECORDINGS / "band.sigmf-meta", "--json", "--models", "models", "--sensor", "roof"),
    }.items():
        Path("expected", name).write_bytes(bandwatch(*arguments))


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
