"""The papers' commands at a tiny size."""

import json

import pytest
from matplotlib.image import imread

from models.papers.waveform import dataset, run

TINY = "--examples 2 --epochs 1 --work work"


@pytest.fixture
def evaluate(bandwatch):
    return lambda line: bandwatch(f"evaluate {line}")


def pictures(folder):
    assert all(imread(path).std() > 0 for path in folder.glob("*.png"))
    return sorted(path.name for path in folder.glob("*.png"))


def test_one_cell_prints_one_object_and_keeps_its_results(evaluate, tmp_path):
    status, output, _ = evaluate(f"hcpl --method hafrnet --unknown pulse,quadratic-sweep --json {TINY}")
    cell = json.loads(output)
    assert (status, cell["parameters"], len(cell["known"]), cell["jnr_db"][10]) == (0, 416_624, 7, 10)
    for name in ("accuracy", "auroc"):
        assert cell[f"{name}_plateau"] == pytest.approx(sum(cell[name][10:]) / 5, abs=1e-4) and len(cell[name]) == 15

    again = f"hcpl --method hafrnet --unknown Quadratic-Sweep,pulse --out out {TINY}"
    assert "416,624" in evaluate(again)[1] and json.loads((tmp_path / "out/results.json").read_text()) == cell
    status, _, errors = evaluate(again)
    assert status == 2 and "--force" in errors and evaluate(f"{again} --force")[0] == 0


@pytest.mark.parametrize(
    ("line", "rows", "drawn"),
    [
        ("openness --method softmax --known 4,6 --splits 1", 2, ["hcpl-curves.png", "hcpl-openness.png"]),
        ("networks --method frnet --known 2 --splits 2 --published", 1, ["hcpl-curves.png"]),
        ("center-sweep --center-weight 0,1 --known 2 --splits 1", 2, ["hcpl-curves.png"]),
        ("radius-sweep --radius-weight 1,0 --known 8 --splits 1", 2, ["hcpl-curves.png"]),
        ("feature-space --known 2 --splits 1", 2, ["hcpl-curves.png", "hcpl-features.png"]),
    ],
)
def test_an_experiment_writes_its_results_and_plots(evaluate, tmp_path, line, rows, drawn):
    status, output, _ = evaluate(f"hcpl {line} --json --out out {TINY}")
    summary = json.loads(output)["summary"]
    assert (status, len(summary), pictures(tmp_path / "out")) == (0, rows, drawn)
    assert (summary[0]["auroc_variance"] is not None) == ("--splits 2" in line)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("hcpl --unknown pulse,barrage", "'barrage'. Choose from single-tone"),
        ("hcpl --unknown ,", "--unknown has no choice"),
        ("hcpl --unknown pulse,bpsk,qpsk,hopping,multitone,noise-fm,single-tone,linear-sweep", "two known classes"),
        ("hcpl --unknown pulse --known 7", "only one"),
        ("hcpl --method resnet", "'resnet'"),
        ("hcpl --known 9", "from 2 to 8"),
        ("hcpl --center-weight nan", "from 0 to 100"),
        ("hcpl figure-12", "no experiment"),
        ("hcpl --compile", "needs a C++ compiler"),
        ("waveform --device tpu", "no device"),
    ],
)
def test_a_mistake_gets_one_message_before_any_work(evaluate, tmp_path, monkeypatch, line, cause):
    monkeypatch.setenv("CXX", "no-such-compiler")
    status, output, errors = evaluate(f"{line} {TINY}")
    assert (status, output, errors.count("\n")) == (2, "", 1) and cause in errors and not list(tmp_path.iterdir())


def test_the_waveform_task_runs_all_its_phases(evaluate, tmp_path, monkeypatch):
    for module in (dataset, run):
        monkeypatch.setattr(module, "SNRS_DB", (0, 20))
    status, output, _ = evaluate(f"waveform --test-examples 1 --out out {TINY}")
    results = json.loads((tmp_path / "out/results.json").read_text())
    assert status == 0 and "any-forest" in output and len(pictures(tmp_path / "out")) == 3
    assert set(results["paper"]["binary_models"]) == {"forests", "svms"}
    assert len(results["paper"]["accuracy_by_impairment"]) == 6
    # Four examples of each class are enough for the features to beat chance, which is 14%.
    assert results["ours"]["accuracy"][1] > 0.5
    assert set(results["ours"]["open_set"]["ours"]["rejected"]) == {"ble", "white-noise"}
