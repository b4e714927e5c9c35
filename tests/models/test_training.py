import numpy as np
import pytest
import torch

from models.recognition import modelfile
from models.recognition.recognisers import load_recognisers, model_path
from models.simulation.air import example
from models.simulation.kinds import KINDS
from models.training.recipe import Recipe
from models.training.train import train

CPU = torch.device("cpu")


class Interrupted(Exception):
    pass


@pytest.mark.parametrize("name", ["waveform", "jamming"])
def test_an_interrupted_run_resumes_to_the_same_usable_model(tmp_path, name):
    recipe = Recipe(name, examples=96, validation=32, epochs=2, batch=48, learning_rate=1e-3, seed=5)
    work, done = tmp_path / "work", []

    def counting(stage, total):
        return done.append if stage == "Training" else lambda count: None

    def interrupting(stage, total):
        def advance(count):
            done.append(count)
            if sum(done) > recipe.examples + recipe.size_of("invented"):
                raise Interrupted

        return advance if stage == "Training" else lambda count: None

    train(recipe, CPU, work, tmp_path / "unbroken", counting)
    (work / "checkpoint.safetensors").unlink()
    done.clear()
    with pytest.raises(Interrupted):
        train(recipe, CPU, work, model_path(tmp_path, name), interrupting)
    done.clear()
    train(recipe, CPU, work, model_path(tmp_path, name), counting)

    assert done == ([111, 56, 55] if name == "waveform" else [96, 48, 48])
    unbroken, resumed = (modelfile.read(path)[0] for path in (tmp_path / "unbroken", model_path(tmp_path, name)))
    for key, array in unbroken.items():
        np.testing.assert_array_equal(resumed[key], array, key)
    (predictions,) = load_recognisers("cpu", tmp_path).classify([example(np.random.default_rng(0), KINDS["fsk"], 20)])
    assert getattr(predictions, name).probabilities.sum() == pytest.approx(1, abs=1e-4)
