"""Write a policy as one self-contained model, and prove it against policy.npz before it is put in place."""

import copy
import io
import tempfile
import warnings
from contextlib import redirect_stdout
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any

import numpy as np

from ppo.acting.policy import Policy
from ppo.arrays import Array
from ppo.errors import InputError, RunError
from ppo.evaluation import chooser, play
from ppo.extras import check_installed, require
from ppo.native_output import silenced
from ppo.storage.atomic import PARTIAL
from ppo.storage.run_folder import RunFolder, load_policy
from ppo.tools.evaluate import source_of

OBSERVATIONS = 300
TOLERANCE = 1e-4
"""As a share of half an action's range. Float32 sums in another order differ by about a hundredth of this."""

# Each format's name for Keras, its suffix, and the packages of the export extra that it needs.
FORMATS = {
    "keras": ("keras", ".keras", ()),
    "savedmodel": ("tf_saved_model", "", ()),
    "tflite": ("litert", ".tflite", ("ai_edge_litert",)),
    "onnx": ("onnx", ".onnx", ("tf2onnx", "onnxruntime")),
}


def export(run: Path, kind: str, out: Path, checkpoint: str | None = None) -> float:
    """Returns the largest difference between the model's actions and the policy's."""
    if (kind := kind.lower()) not in FORMATS:
        raise InputError(f"--format must be one of {', '.join(FORMATS)}, not {kind}.")
    keras_format, suffix, packages = FORMATS[kind]
    if suffix and out.suffix != suffix:
        raise InputError(f"--out {out}: a {kind} model's name ends in {suffix}.")
    if not out.parent.is_dir() or (out.is_dir() if suffix else RunFolder(out).holds_anything()):
        raise InputError(f"--out {out}: name a {'file' if suffix else 'new folder'} in a folder that exists.")
    for package in packages:
        check_installed(package, "export")
    policy = load_policy(run, checkpoint)
    observations = _real_observations(policy, RunFolder.find(run))

    from ppo.tools.export_model import build_model, input_dtype, inputs_of

    inputs = {
        name: np.array([reduce(getitem, keys, one) for one in observations], input_dtype(leaf))
        for name, (keys, leaf) in inputs_of(policy).items()
    }
    with tempfile.TemporaryDirectory(prefix=PARTIAL, dir=out.parent.resolve()) as scratch:
        path = Path(scratch, f"model{suffix}")
        with silenced(), redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
            model = build_model(policy)
            model(
                list(inputs.values()) if len(inputs) > 1 else inputs[next(iter(inputs))]
            )  # Export needs a first call.
            model.save(path) if kind == "keras" else model.export(str(path), format=keras_format)
            actions = run_model(kind, path, inputs)
        difference = _compare(policy, observations, actions)
        path.replace(out)
    return difference


def run_model(kind: str, path: Path, inputs: dict[str, Array]) -> Array:
    from ppo.backend import keras, tf

    if kind == "keras":
        return np.asarray(
            keras.saving.load_model(path)(list(inputs.values()) if len(inputs) > 1 else inputs[next(iter(inputs))])
        )
    if kind == "onnx":
        return require("onnxruntime", "export").InferenceSession(path).run(None, inputs)[0]
    if kind == "savedmodel":
        loaded = tf.saved_model.load(str(path))
        (actions,) = loaded.signatures["serving_default"](**inputs).values()
    else:
        interpreter = require("ai_edge_litert.interpreter", "export").Interpreter(str(path))
        (actions,) = interpreter.get_signature_runner()(**inputs).values()
    return np.asarray(actions)


def _real_observations(policy: Policy, folder: RunFolder) -> list[Any]:
    """From sampled actions, which visit more states than the most likely ones."""
    source = source_of(folder)
    policy.spaces.check_fits(source.probe()[0], source.name)
    seen: list[Any] = []
    choose = chooser(policy, 0, stochastic=True)

    def act(observation: Any) -> Any:
        seen.append(copy.deepcopy(observation))
        return choose(observation)

    with source.make() as env:
        while len(seen) < OBSERVATIONS:
            play(env, policy.spaces, act, seed=len(seen))
    return seen[:: len(seen) // OBSERVATIONS]


def _compare(policy: Policy, observations: list[Any], actions: Array) -> float:
    expected = np.array([policy.act(observation) for observation in observations])
    if actions.shape != expected.shape:
        raise RunError(f"the exported model's actions have shape {actions.shape}, not {expected.shape}.")
    differences = np.abs(actions - expected.astype(float)).reshape(len(expected), -1)
    allowed = TOLERANCE * policy.spaces.actions.radius if expected.dtype.kind == "f" else 0
    if not (differences <= allowed).all():
        raise RunError(
            f"the exported model differs from the policy by up to {differences.max():.3g}, and was not kept."
        )
    return float(differences.max())
