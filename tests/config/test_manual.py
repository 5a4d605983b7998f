"""What users are told of the keys: hints, `ppo params`, and the schema."""

import ast
import json
import re

import pytest
from jsonschema import Draft7Validator

from ppo import Config, InputError
from ppo.config import KEYS, foreign, key_of, manual
from ppo.config.files import read_params
from ppo.run.planning import make_plan
from tests.runs import ROOT

OURS = set(map(key_of, KEYS))


def hinted(name):
    with pytest.raises(InputError, match="unknown key") as refusal:
        Config(ENV_ID="any", **{name: 1})
    return [word for word in re.findall(r"\w+", str(refusal.value).partition('".')[2]) if word in OURS]


@pytest.mark.parametrize(
    ("name", "keys"),
    {
        "n_steps": "EPISODE_STEPS",
        "N_STEPS": "EPISODE_STEPS",
        "n_step": "EPISODE_STEPS",
        "num-steps": "EPISODE_STEPS",
        "num_steps_per_env": "EPISODE_STEPS",
        "total_timesteps": "TOTAL_STEPS",
        "learning_rate": "ACTOR_LR CRITIC_LR",
        "ent_coef": "ENTROPY_LOSS_COEF",
        "clip_param": "CLIP",
        "save_interval": "SAVE_EVERY",
        "LAMDA": "LAMBDA",
        "TRAIN_EPOCHS": "NUM_TRAIN_EPOCHS",
        "GAMNA": "GAMMA",
        "ENT_LOSS_COEF": "ENTROPY_LOSS_COEF",
        "totalSteps": "TOTAL_STEPS",
        "LR_ACTOR": "ACTOR_LR",
        **dict.fromkeys(("clip_range_vf", "desired_kl", "log_interval", "buffer_size", "max_episodes"), ""),
        **dict.fromkeys(("num_eval_envs", "tau", "n_stacks_x", "learning_starts", "target_entropy", "eps"), ""),
    }.items(),
)
def test_a_hint_has_the_same_meaning(name, keys):
    assert hinted(name) == keys.split()


def test_every_foreign_name_is_refused_with_keys_that_exist():
    for name, hint in foreign.HINTS.items():
        assert set(hinted(name)) == set(re.findall(r"\b[A-Z_]{4,}\b", hint))


def test_the_schema_takes_what_ships_and_what_a_run_resolves():
    Draft7Validator.check_schema(schema := manual.schema())
    files = [*(ROOT / "configs").glob("*.json"), *(ROOT / "examples").glob("*.yaml")]
    for params in (*map(read_params, files), make_plan({"ENV_ID": "Pendulum-v1", "$schema": "a"}).config.as_params()):
        Draft7Validator(schema).validate(params)


SOME_VALUES = [-11, -1, 0, 0.5, 1, 3, 10**6, True, None]
SOME_VALUES += [[0.5, 0], [1, 2, 3], [[1, 2, 3]], [1, 0, None, 5], {"start": 0, "end": 1}]


@pytest.mark.parametrize("field", KEYS)
def test_what_the_schema_takes_is_read(field):
    validator = Draft7Validator(manual.schema(field))
    values = [*SOME_VALUES, "auto", "relu", "clipped"]
    valid_values = [value for value in values if validator.is_valid(value)]
    assert valid_values
    if field == "curriculum":  # Its schema does not describe the courses.
        return
    for value in valid_values:
        KEYS[field].read(value)


def test_the_schema_refuses_an_unknown_key():
    validator = Draft7Validator(manual.schema())
    assert validator.is_valid({"ENV_ID": "a", "GAMMA": 1, "ENV_KWARGS.g": 1})
    assert not validator.is_valid({"ENV_ID": "a", "GAMMAX": 1})


@pytest.mark.parametrize(
    ("field", "in_words", "within", "beyond"),
    [
        ("frame_stack", "1 to 256", [1, 256], [0, 257, 1.5]),
        ("seed", "0 or more, or null", [0, 10**15, None], [-1, 10**15 + 1]),
        ("max_grad_norm", "above 0, or null", [1e-9, None], [0]),
        ("gamma", "0 to 1, or a schedule", [0, 1, [0, 1], {"start": 0, "end": 1}], [1.1, [0, 1.1], {"start": 0}]),
        ("log_std", "-10 to 3, or a schedule, or null", [[-10, 3, 0, None]], [[-11, 3, 0, 5], [0, 0, -1, 5]]),
        ("actor_hu", "up to 32 sizes, each up to 8,192", [8192, [], [8192] * 32], [8193, [0], [1] * 33, None]),
        ("conv_layers", "up to 32 of [filters, size, stride], or null", [[[1024, 32, 32]]], [[[1, 33, 1]], []]),
        ("wrappers", "up to 32 names, each alone or with its arguments", ["a", ["a"] * 32], [["a"] * 33, [{}]]),
        ("recurrent", "gru, lstm, or null", ["gru", None], ["rnn"]),
    ],
)
def test_the_manual_the_schema_and_the_check_agree_on_a_limit(field, in_words, within, beyond):
    assert manual.entries()[field].values == in_words
    validator = Draft7Validator(manual.schema(field))
    for value in within:
        assert validator.is_valid(value)
        Config(ENV_ID="x", **{field: value})
    for value in beyond:
        assert not validator.is_valid(value)
        with pytest.raises(InputError, match=f"^{key_of(field)} must "):
            Config(ENV_ID="x", **{field: value})


@pytest.mark.slow
def test_the_command(script):
    assert set(script("params").stdout.splitlines()) >= OURS
    assert script("params", "gae_lambda").stdout.startswith("LAMBDA\n    GAE's")
    assert "EPISODE_STEPS" in script("params", "n_steps", status=2).stderr
    assert json.loads(script("params", "--schema").stdout)["properties"]["GAMMA"]["default"] == 0.99


def test_no_message_cites_a_file_that_a_wheel_lacks():
    texts = [manual.as_text()]
    for path in (ROOT / "ppo").rglob("*.py"):
        nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr) and path.parent.name != "cli"}
        texts += [str(node.value) for node in nodes if isinstance(node, ast.Constant) and node not in docstrings]
    assert not [
        text for text in texts if re.search(r"docs/|examples/|configs/|\.md\b|README|(train|evaluate)\.py", text)
    ]
