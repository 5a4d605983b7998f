import json
import math
import subprocess
import sys

import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose

from ppo import InputError, RunError, load_policy
from ppo.base.activations import ACTIVATIONS
from ppo.policy.layers import plain
from ppo.storage.archive import save_archive
from ppo.tools.export import FORMATS, export, open_model
from tests.runs import ROOT, SHORT, agent, toy

THROUGH_KERAS = ("keras", "savedmodel", "tflite", "onnx")


@pytest.mark.parametrize(
    ("kind", "actions", "observations"),
    [
        *(
            (kind, *spaces)
            for kind in THROUGH_KERAS
            for spaces in (("unbounded", "float64"), ("multi-discrete", "dict"))
        ),
        ("tflite", "multi-binary", "box"),
        ("onnx", "discrete", "box"),
    ],
)
@pytest.mark.slow
def test_each_format_takes_raw_observations_and_gives_the_environments_actions(kind, actions, observations, tmp_path):
    params = {
        "ENV_ID": toy("Cue"),
        "ENV_KWARGS": {"actions": actions, "observations": observations},
        "LAYER_NORM": True,
    }
    made, rng = agent(**params), np.random.default_rng(0)
    made.actor.set_weights([rng.normal(0, 1, w.shape) for w in made.actor.get_weights()])
    save_archive(tmp_path / "policy.npz", "policy", made._run.learner.policy().snapshot())
    (tmp_path / "run_config.json").write_text(json.dumps(SHORT | params))
    out = tmp_path / f"model{FORMATS[kind][1]}"
    export(tmp_path, kind, out)

    values = rng.normal(size=(20, 2)).astype("f")
    if observations == "dict":
        inputs = {"observation_cue": np.arange(20, dtype="i") % 2, "observation_more_0": values}
        raw = [{"cue": index % 2, "more": (value,)} for index, value in enumerate(values)]
    else:
        inputs = {"observation": (raw := values[:, :1] if observations == "box" else values[..., None])}
    (given,) = open_model(kind, out)(inputs).values()
    assert_allclose(given, [load_policy(tmp_path).act(one) for one in raw], atol=1e-4)


@pytest.mark.parametrize("kind", THROUGH_KERAS)
@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.slow
def test_each_activation_exports_as_the_keras_actor_computes_it(activation, kind, tmp_path):
    made, rng = agent(ACTIVATION=activation), np.random.default_rng(0)
    made.actor.set_weights([rng.normal(0, 0.5, w.shape) for w in made.actor.get_weights()])
    save_archive(tmp_path / "policy.npz", "policy", made._run.learner.policy().snapshot())
    (tmp_path / "run_config.json").write_text(json.dumps(SHORT))
    export(tmp_path, kind, out := tmp_path / f"model{FORMATS[kind][1]}")
    observations = rng.normal(size=(50, 3)).astype("f")
    expected = np.clip(2 * made.actor(observations)[1].mean(), -2, 2)  # Pendulum's torque lies between -2 and 2.
    assert (np.abs(expected) < 2).sum() > 10
    assert_allclose(*open_model(kind, out)({"observation": observations}).values(), expected, atol=1e-5)


@pytest.mark.parametrize("kind", THROUGH_KERAS)
@pytest.mark.slow
def test_a_body_exports_as_numpy_computes_it(kind, tmp_path):
    params = {"ACTOR_BODY": f"{ROOT}/tests/own_networks.py:documented", "ACTOR_HU": [], "NORMALIZE_OBSERVATIONS": False}
    made, rng = agent(**params), np.random.default_rng(0)
    made.actor.set_weights([rng.uniform(0.1 if w.ndim == 1 else -0.4, 0.3, w.shape) for w in made.actor.get_weights()])
    save_archive(tmp_path / "policy.npz", "policy", made._run.learner.policy().snapshot())
    (tmp_path / "run_config.json").write_text(json.dumps(SHORT | params))
    export(tmp_path, kind, out := tmp_path / f"model{FORMATS[kind][1]}")

    def gelu(x):
        return x * (1 + np.vectorize(math.erf)(x / math.sqrt(2))) / 2

    observations = rng.normal(size=(50, 3)).astype("f")
    variables = {name: value.numpy() for name, value in made.actor.named_variables().items()}
    k1, b1, g2, b2, mean, variance, g3, b3, k4, b4 = (value for name, value in variables.items() if "body" in name)
    x = (observations - variables["standardise/mean"]) * variables["standardise/inverse_std"]
    x = (gelu(x @ k1 + b1) - mean) / np.sqrt(variance + 1e-3) * g2 + b2
    x = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-3) * g3 + b3
    expected = 2 * (gelu(x @ k4 + b4) @ variables["output/kernel"] + variables["output/bias"])
    assert_allclose(*open_model(kind, out)({"observation": observations}).values(), expected, atol=1e-5)
    if kind == "onnx":
        assert {one.domain: one.version for one in onnx.load(out).opset_import}[""] == 15


@pytest.mark.slow
@pytest.mark.long
def test_a_keras_model_loads_without_ppo(run, tmp_path):
    export(run, "keras", tmp_path / "model.keras")
    code = (
        "import keras, numpy; print(float(keras.saving.load_model('model.keras')(numpy.array([[0, 1, -3.0]]))[0, 0]))"
    )
    action = float(subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path))
    assert action == pytest.approx(load_policy(run).act([0, 1, -3])[0], abs=1e-5)


def test_a_model_that_differs_is_not_kept(run, tmp_path, monkeypatch):
    dense = plain.exported_dense
    monkeypatch.setattr(plain, "exported_dense", lambda x, kernel, bias: dense(x, kernel, bias + 0.01))
    with pytest.raises(RunError, match="differs from the policy"):
        export(run, "keras", tmp_path / "model.keras")
    assert list(tmp_path.iterdir()) == [run]


def test_a_folder_in_use_is_not_exported_over(run):
    with pytest.raises(InputError, match="new folder"):
        export(run, "savedmodel", run)
