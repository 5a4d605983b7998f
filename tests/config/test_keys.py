import re
import warnings

import pytest

from docs.params_tables import with_tables
from ppo import Config, InputError
from tests.runs import ROOT


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"ACTOR_LEARN_RATE": 1}, 'unknown key "ACTOR_LEARN_RATE". Did you mean ACTOR_LR?'),
        ({"GAMMA": 99}, "GAMMA must lie between 0 and 1, not 99"),
        ({"LAMBDA": float("nan")}, "LAMBDA must be a finite number"),
        ({"NUM_ENVS": True}, "NUM_ENVS must be a number"),
        ({"NUM_ENVS": 2.5}, "NUM_ENVS must be a whole number"),
        ({"EPISODE_STEPS": 1e12}, "EPISODE_STEPS must be at most"),
        ({"ACTOR_HU": "64,64"}, "ACTOR_HU must be a list"),
        ({"EXP_NAME": "../elsewhere"}, "EXP_NAME must be one folder's name"),
        ({"EXP_NAME": ".."}, "EXP_NAME must be one folder's name"),
        ({"ACTOR_LR": [1, 2, 3]}, "ACTOR_LR must be a number, [start, end]"),
        ({"CLIP": [0.2, 0.1, 50, 50]}, "CLIP must end after it starts"),
        ({"MAX_GRAD_NORM": 0}, "MAX_GRAD_NORM must be above 0"),
        ({"ENV_KWARGS": {"a": object()}}, "ENV_KWARGS must hold only what JSON can record"),
        ({"INIT_EXCLUDE": "("}, "not a regular expression"),
        ({"INIT_EXCLUDE": "a{99999999999999999999}"}, "not a regular expression"),
        ({"INIT_EXCLUDE": "(" * 5000}, "not a regular expression"),
        ({"FRAME_STACK": "0"}, 'FRAME_STACK must be 1 or more, not "0"'),
        ({"ACTOR_HU": [64, 9000]}, "ACTOR_HU must be at most 8,192, not 9000"),
        ({"ACTOR_HU": {32, 64}}, "ACTOR_HU must be a list"),
        ({"CONV_LAYERS": [[16, 8]]}, "CONV_LAYERS must list [filters, size, stride]"),
        ({"CONV_LAYERS": [[2000, 8, 4]]}, "CONV_LAYERS must be at most 1,024, not 2000"),
        ({"GAMMA": "caf\udce9"}, r'GAMMA must be a number, not "caf\udce9"'),
        ({"LOSS": "a2c"}, 'LOSS must be one of clipped, impala, not "a2c"'),
        ({"DEVICE": "cuda"}, "DEVICE must be auto, cpu, gpu or a numbered one"),
    ],
)
def test_a_bad_value_is_named(params, message):
    with pytest.raises(InputError, match=re.escape(message)):
        Config(ENV_ID="x", **params)


@pytest.mark.parametrize(
    ("field", "typed", "expected"),
    [
        ("actor_lr", " 1E-4 ", 0.0001),
        ("total_steps", "2e6", 2_000_000),
        ("total_steps", "4_000", 4000),
        ("max_grad_norm", "None", None),
        ("activation", "ReLU", "relu"),
        ("device", " GPU:1", "gpu:1"),
        ("layer_norm", "Yes", True),
        ("isolate_envs", 0, False),
        ("actor_hu", 64, (64,)),
        ("conv_layers", [["16", 8.0, 4]], ((16, 8, 4),)),
        ("trackers", ["WandB", "wandb"], ("wandb",)),
        ("wrappers", "ClipAction", ({"ClipAction": {}},)),
        ("init_from", "caf\udce9", "caf\udce9"),  # A folder whose name is in Latin-1.
    ],
)
def test_a_value_is_read_as_people_type_it(field, typed, expected):
    value = getattr(Config(ENV_ID="x", **{field: typed}), field)
    assert value == expected
    assert type(value) is type(expected)


def test_a_schedule_runs_to_the_runs_end_or_between_its_steps():
    by_name = {"start": 0.3, "end": 0.1, "start step": 100, "end step": 300}
    config = Config(ENV_ID="x", TOTAL_STEPS=1000, ACTOR_LR=[1, 0], CLIP=by_name)
    assert [config.rates_at(step).actor_lr for step in (0, 250, 1000)] == [1, 0.75, 0]
    assert [config.rates_at(step).clip for step in (50, 200, 900)] == pytest.approx([0.3, 0.2, 0.1])


def test_the_first_fifteen_names_in_run_config_are_fixed():
    assert set(Config(ENV_ID="x").as_recorded()) >= {
        *("environment id", "experiment name", "actor_hidden_layers", "critic hidden layers", "actor learning rate"),
        *("critic learning rate", "num iterations", "duration of an episode", "num train epochs", "minibatch size"),
        *("discount factor", "clip parameter", "value loss coefficient", "entropy loss coefficient", "gae lambda"),
    }


def test_both_written_forms_read_back():
    config = Config(ENV_ID="x", LOG_STD=[0, -1, 5, 9], ENV_KWARGS={"Mixed Case": [1]}, MAX_GRAD_NORM=None)
    assert dict(Config(**config.as_recorded())) == dict(Config(**config.as_params())) == dict(config)


def test_the_manuals_tables_are_current():
    manual = (ROOT / "docs" / "params.md").read_text()
    assert manual == with_tables(manual), "run: make docs"
    assert [key for key in Config(ENV_ID="x").as_params() if f"| `{key}` |" not in manual] == []


def test_dumping_a_config_warns_of_nothing():
    config = Config(ENV_ID="x", GAMMA=[0.5, 1], CURRICULUM={"wind": [0, 2]}, LOG_INFO=["a"], WRAPPERS="ClipAction")
    with warnings.catch_warnings(action="error"):
        dumped = config.model_dump()
    assert dumped["gamma"]["end"] == 1
    assert dumped["curriculum"]["wind"]["end"] == 2
