"""Write a policy as one self-contained model, and prove it against policy.npz before it is put in place."""

import copy
import io
import json
import tempfile
import warnings
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from gymnasium.spaces import Box

from ppo.base import Array, InputError, RunError, check_installed, require, silenced
from ppo.envs import EnvSource, contract_of, open_batch, probe
from ppo.playing import Onlookers, Player, Turn, check_fit, play
from ppo.policy import Contract, Policy
from ppo.policy.contract import Wrapping
from ppo.run.stored_task import refuse_if_made_otherwise
from ppo.spaces import KEY, assembled, leaves_of, part_of
from ppo.storage import PARTIAL, holds_anything
from ppo.tools.evaluate import Subject
from ppo.tools.export_c import c_files, run_compiled
from ppo.tools.export_wrapping import check_inputs_are_described, controller_of, hold_of, with_rescaling

OBSERVATIONS = 300
ONNX_OPSET = 15
TOLERANCE = 1e-4
"""As a share of half an action's range. Float32 sums in another order differ by about a hundredth of this."""

# Each format's name for Keras, its suffix, and the packages of the export extra that it needs.
FORMATS = {
    "keras": ("keras", ".keras", ()),
    "savedmodel": ("tf_saved_model", "", ()),
    "tflite": ("litert", ".tflite", ("ai_edge_litert",)),
    "onnx": ("onnx", ".onnx", ("tf2onnx", "onnxruntime")),
    "c": ("", ".c", ()),
}


Model = Callable[[dict[str, Array]], dict[str, Array]]
"""From named inputs to named outputs."""


class Exported(NamedTuple):
    difference: float | None
    """The largest between the model's actions and the policy's. None if there was no way to run it."""
    observations: str
    """On which: "real" or "random"."""
    files: list[Path]
    notes: list[str]


def export(run: Path, kind: str, out: Path, checkpoint: str | None = None, without_wrappers: bool = False) -> Exported:
    """With `without_wrappers`, the model gives the policy's own actions, as they went into the wrappers."""
    if (kind := kind.lower()) not in FORMATS:
        raise InputError(f"--format must be one of {', '.join(FORMATS)}, not {kind}.")
    _, suffix, packages = FORMATS[kind]
    if suffix and out.suffix != suffix:
        raise InputError(f"--out {out}: a {kind} model's name ends in {suffix}.")
    if not out.parent.is_dir() or (out.is_dir() if suffix else holds_anything(out)):
        raise InputError(f"--out {out}: name a {'file' if suffix else 'new folder'} in a folder that exists.")
    for package in packages:
        check_installed(package, "export")
    subject = Subject.find(run, checkpoint)
    source = _task_as_trained(subject)
    contract = _contract(subject, source, without_wrappers)
    hold = 1
    if not without_wrappers:
        check_inputs_are_described(subject.policy, contract)
        hold = hold_of(subject.policy, contract.wrapping, source)
    rescaling = None if without_wrappers else contract.wrapping.rescaling
    policy = with_rescaling(subject.policy, rescaling)
    texts = c_files(policy, out) if kind == "c" else {}
    episodes = _real_episodes(subject.policy, source) if source else _random_episodes(subject.policy)
    expected = [subject.policy.choose(turn.outputs, None) for episode in episodes for turn in episode]
    expected = list(map(rescaling.of, expected)) if rescaling else expected
    controller = controller_of(contract, hold)
    if controller:
        texts[f"{out.stem}.controller.json"] = json.dumps(controller, indent=2) + "\n"
    if folders := [name for name in texts if (out.parent / name).is_dir()]:
        raise InputError(f"--out {out}: {folders[0]} goes beside it, and is a folder. Choose another name.")
    with tempfile.TemporaryDirectory(prefix=PARTIAL, dir=out.parent.resolve()) as scratch:
        for name, text in texts.items():
            Path(scratch, name).write_text(text, encoding="utf-8")
        path = Path(scratch, out.name if kind == "c" else f"model{suffix}")
        actions = run_compiled(policy, path, episodes) if kind == "c" else _through_keras(policy, kind, path, episodes)
        difference = actions and _compare(policy, expected, actions)
        beside = [Path(scratch, name).replace(out.parent / name) for name in texts if name != out.name]
        path.replace(out)
    notes = []
    if rescaling:
        notes.append("Its actions are rescaled and clipped as the run's wrappers did it.")
    if hold > 1:
        notes.append(f"Hold each action for {hold} of the environment's steps, as the run's wrappers did.")
    return Exported(difference, "real" if source else "random", [out, *beside], notes)  # type: ignore[arg-type]


def _task_as_trained(subject: Subject) -> EnvSource | None:
    """A run's task, of the files that it trained on. None where it cannot be made, or the policy does not fit it.

    An export needs only the policy and its contract, so the task gives no more than observations to try it on.
    """
    if subject.run is None:
        return None
    policy = subject.policy
    try:
        source = replace(subject.run.as_trained(), is_isolated=False)
        source = source.with_fixed_kwargs(policy.contract.arguments if policy.contract else {})
        facts = probe(source, is_apart=not source.is_stock)
        check_fit(policy, facts, source.name)
        if policy.contract and subject.run.is_from_python:
            refuse_if_made_otherwise(policy.contract, facts.contract, source.name, "")
    except InputError:
        return None
    return source


def _contract(subject: Subject, source: EnvSource | None, without_wrappers: bool) -> Contract:
    """The policy's own. One from before format version 3 gets that of its task, as far as that can be made."""
    policy = subject.policy
    if policy.contract:
        return policy.contract
    try:
        if subject.run and not subject.run.is_from_python:
            return subject.run.contract_of_old_policy().seen_by(policy.task_spaces)
        return contract_of(source or subject.source({})).seen_by(policy.task_spaces)
    except InputError:
        if subject.run and not subject.run.is_from_python:
            raise
    names = [name.rpartition(":")[2] for entry in subject.params.get("wrappers", ()) for name in entry]
    return Contract(Wrapping(unknown=[] if without_wrappers else names))


def _through_keras(policy: Policy, kind: str, path: Path, episodes: list[list[Turn]]) -> list[Array]:
    """Write the model, and run what was written. Returns an array for each part of the action space."""
    from ppo.tools.export_model import alone, build_model, input_dtype, memory_size, names_of

    seen, keras_format = [turn for episode in episodes for turn in episode], FORMATS[kind][0]
    inputs = {
        name: np.array([part_of(step.observation, keys) for step in seen], input_dtype(leaf))
        for name, (keys, leaf) in names_of(policy.observation_space, "observation").items()
    }
    if policy.spaces.has_masks:
        inputs[KEY] = np.array([step.flags for step in seen], np.float32)
    if size := memory_size(policy):
        inputs["memory"] = np.zeros((len(seen), size), np.float32)
    try:
        with silenced(), redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
            model = build_model(policy, as_keras=kind == "keras")
            model(alone([values[:2] for values in inputs.values()]))  # Export needs a first call.
            options = _onnx_options() if kind == "onnx" else {}
            model.save(path) if kind == "keras" else model.export(str(path), format=keras_format, **options)
            written = open_model(kind, path)
            outputs = _step_by_step(written, inputs, episodes) if size else written(inputs)
    except (InputError, OSError):
        raise
    except Exception as error:  # Each converter and runtime has errors of its own.
        cause = " ".join(str(error).split())[:400]
        raise RunError(f"this policy cannot be written as {kind}: {cause} Try --format savedmodel.") from None
    names = names_of(policy.action_space, "action") if len(outputs) > 1 else outputs
    return [outputs[name] for name in names]


def _onnx_options() -> dict[str, Any]:
    """Also teaches tf2onnx an operation that Keras's gelu uses, and that ONNX lacks."""

    class Erfc:
        @classmethod
        def version_9(cls, graph: Any, node: Any, **_: Any) -> None:
            one = graph.make_const(f"{node.name}_one", np.array(1, np.float32)).output[0]
            graph.replace_inputs(node, [one, graph.make_node("Erf", list(node.input)).output[0]])
            node.type = "Sub"

    require("tf2onnx.handler", "export").tf_op("Erfc")(Erfc)
    return {"opset_version": ONNX_OPSET}


def open_model(kind: str, path: Path) -> Model:
    from ppo.base.backend import keras, tf
    from ppo.tools.export_model import alone

    if kind == "onnx":
        session = require("onnxruntime", "export").InferenceSession(path)
        names = [output.name for output in session.get_outputs()]
        return lambda inputs: dict(zip(names, session.run(None, inputs), strict=True))
    if kind == "tflite":
        runner = require("ai_edge_litert.interpreter", "export").Interpreter(str(path)).get_signature_runner()
        return lambda inputs: runner(**inputs)
    loaded = tf.function(keras.saving.load_model(path)) if kind == "keras" else tf.saved_model.load(str(path))

    def run(inputs: dict[str, Array]) -> dict[str, Array]:
        outputs = (loaded if kind == "keras" else loaded.serve)(alone(list(inputs.values())))
        return tf.nest.map_structure(np.asarray, outputs if isinstance(outputs, dict) else {"action": outputs})

    return run


def _step_by_step(model: Model, inputs: dict[str, Array], episodes: list[list[Turn]]) -> dict[str, Array]:
    """As a user would run it: each step is given the memory that the one before gave."""
    results: list[dict[str, Array]] = []
    for t, age in enumerate(age for episode in episodes for age in range(len(episode))):
        given = {name: values[t : t + 1] for name, values in inputs.items()}
        results.append(model(given | {"memory": results[-1]["next_memory"]} if age else given))
    return {name: np.concatenate([result[name] for result in results]) for name in results[0]}


def _random_episodes(policy: Policy) -> list[list[Turn]]:
    """For a policy alone, whose environment need not be on this machine. Numbers are spread as in its training."""
    space, rng, layout = copy.deepcopy(policy.observation_space), np.random.default_rng(0), policy.spaces.observations
    first, player, episodes = policy.snapshot()["layers"][0], Player(policy.spaces, policy), []
    space.seed(0)
    for seed in range(OBSERVATIONS // 30):
        player.start(seed)
        turns = []
        for _ in range(30):
            parts = {keys: part_of(drawn, keys) for drawn in [space.sample()] for keys, _ in leaves_of(space)}
            numbers = (first["mean"] + rng.standard_normal(len(first["mean"])) / first["inverse_std"])[-layout.size :]
            for keys, leaf, columns in layout.leaves:
                if isinstance(leaf, Box):
                    parts[keys] = numbers[columns].reshape(leaf.shape).astype(np.float32)
            turns.append(player.act(assembled(space, iter(parts.values())), None))
        episodes.append(turns)
    return episodes


def _real_episodes(policy: Policy, source: EnvSource) -> list[list[Turn]]:
    """From sampled actions, which visit more states than the most likely ones."""
    episodes = list[list[Turn]]()
    player = Player(policy.spaces, policy, stochastic=True)
    with open_batch(source, policy.spaces) as batch:
        while (count := sum(map(len, episodes))) < OBSERVATIONS:
            episodes.append([])
            play(batch, player, count, Onlookers(on_turn=lambda turn: episodes[-1].append(copy.deepcopy(turn))))
            del episodes[-1][OBSERVATIONS - count :]
    return episodes


def _compare(policy: Policy, expected: list[Any], actions: list[Array]) -> float:
    """`actions` has an array for each part of the action space."""
    largest = 0.0
    for part, given in zip(policy.spaces.actions.parts, actions, strict=True):
        wanted = np.array([part_of(action, part.keys) for action in expected])
        if given.shape != wanted.shape:
            raise RunError(f"the exported model's actions have shape {given.shape}, not {wanted.shape}.")
        differences = np.abs(given - wanted.astype(float)).reshape(len(wanted), -1)
        if not (differences <= (TOLERANCE * part.radius if wanted.dtype.kind == "f" else 0)).all():
            raise RunError(
                f"the exported model differs from the policy by up to {differences.max():.3g}, and was not kept."
            )
        largest = max(largest, float(differences.max()))
    return largest
