import json
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ppo import Config, InputError
from ppo.config.files import parse_assignments
from ppo.run.planning import load_config

JSON = '{\n"ENV_ID": "Pendulum-v1",\n"ACTOR_LR": 0.0001,\n"EPISODE_STEPS": 4000,\n"ACTOR_HU": [32, 32]\n}\n'


def read(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return load_config(tmp_path / name, {})[0]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("plain.json", JSON),
        ("notepad.JSON", JSON.replace("\n", "\r\n").encode("utf-8-sig")),
        ("powershell.json", JSON.encode("utf-16")),
        ("a.yml", "env id: Pendulum-v1\nActor_Lr: 1e-4\nepisode_steps: 4_000\nactor_hu: [32.0, '32']\n"),
        ("a.yaml", "ENV_ID: Pendulum-v1\nACTOR_LR: '1E-4'\nEPISODE_STEPS: 4e3\nACTOR_HU: [&a 32, *a]".encode("utf-16")),
        (
            "a.toml",
            'ENV_ID="Pendulum-v1"\nACTOR_LR=1e-4\n"duration of an episode"=4_000\nACTOR_HU=[32,32]'.encode("utf-8-sig"),
        ),
    ],
)
def test_files_as_people_save_them_give_the_same_params(tmp_path, name, content):
    expected = {"env_id": "Pendulum-v1", "actor_lr": 0.0001, "episode_steps": 4000, "actor_hu": (32, 32)}
    assert read(tmp_path, name, content).given() == expected


@pytest.mark.parametrize("name", ["007", "1.10", "2026-01-02", "1e3"])
def test_a_name_that_looks_like_a_number_keeps_its_spelling(tmp_path, name):
    assert read(tmp_path, "a.yml", f"ENV_ID: x\nEXP_NAME: {name}").exp_name == name
    assert Config(ENV_ID="x", **parse_assignments([f"exp_name={name}"])).exp_name == name


BOMB = "a0: &a0 [1, 1]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(28))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", '{"ENV_ID": "x",\n}', r"line [12], column \d"),
        ("a.json", '{"GAMMA": 0.9, "GAMMA": 0.9}', "GAMMA is given twice"),
        ("a.yml", "GAMMA: 0.9\ndiscount factor: 0.8", "GAMMA is given twice"),
        ("a.yml", "ENV_ID: x\nGAMMA: 0,9", 'GAMMA is "0,9"'),
        ("a.yml", "ENV_ID: x\nTOTAL_STEPS: 100.000", "100.000, which is ambiguous"),
        ("a.json", '{"ENV_ID": "x", "TOTAL_STEPS": 100.000}', "100.000, which is ambiguous"),
        ("a.yml", "ENV_ID: x\n\tGAMMA: 1", "line 2"),
        ("a.yml", "ENV_ID: !!python/object/apply:os.getcwd ''", "constructor"),
        ("a.yml", "ENV_ID: x\nLAYER_NORM: !!bool maybe", 'line 2: "maybe" does not fit its tag'),
        ("a.yml", "ENV_ID: x\nSEED: !!int", 'line 2: "" does not fit its tag'),
        ("a.toml", "ENV_ID = x", "line 1"),
        ("a.json", "[1]", "keys and values"),
        ("a.yml", "", "keys and values"),
        ("a.txt", "{}", r"\.json, \.yaml"),
        ("a.json", '{"EXP_NAME": "caf\xe9"}'.encode("latin-1"), "UTF-8"),
        pytest.param("a.json", " " * 300_000, "256 KiB", id="large"),
        pytest.param("a.json", "[" * 100_000, "32 levels", id="deep json"),
        pytest.param("a.yml", "[" * 100_000, "32 levels", id="deep yaml"),
        pytest.param("a.toml", "a = " + "[" * 40 + "]" * 40, "32 levels", id="deep toml"),
        pytest.param("a.yml", BOMB, "100,000 values", id="aliases"),
        ("a.json", '{"ENV_ID": "x", "format version": 3}', "version 3.*Upgrade"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, name, content, message):
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        read(tmp_path, name, content)


def test_set_reads_lists_mappings_and_plain_text():
    assignments = ["a=[1, 2]", "b={g: 1e-1}", "c=run #2", "d=null", "e=env.py:Mine"]
    assert parse_assignments(assignments) == {
        "a": [1, 2],
        "b": {"g": 0.1},
        "c": "run #2",
        "d": None,
        "e": "env.py:Mine",
    }


@pytest.mark.parametrize(
    ("name", "good_text"),
    [
        ("a.json", '{"ENV_ID": "Pendulum-v1", "SEED": 7}'),
        ("a.yml", "ENV_ID: Pendulum-v1\nSEED: 7\n"),
        ("a.toml", 'ENV_ID = "Pendulum-v1"\nSEED = 7\n'),
    ],
)
def test_a_file_with_stray_characters_is_read_or_refused_cleanly(tmp_path, name, good_text):
    outcomes = Counter()

    @settings(max_examples=100)
    @given(place=st.integers(0, len(good_text)), stray=st.text('{}[]":,=-.&*!#\n 0e1ENV_ID', min_size=1, max_size=8))
    def try_text(place, stray):
        text = good_text[:place] + stray + good_text[place:]
        try:
            config = read(tmp_path, name, text)
        except InputError as error:
            assert f"{name}: " in str(error)
            outcomes["refused"] += 1
            return
        assert config.env_id in text or "\n" in stray  # YAML joins the lines of a text.
        outcomes["read"] += 1

    try_text()
    assert outcomes["read"] >= 10, outcomes
    assert outcomes["refused"] >= 10, outcomes


@given(st.floats(0, 1), st.integers(1, 10**7), st.sampled_from([".json", ".yaml"]))
def test_numbers_survive_a_file(tmp_path_factory, gamma, steps, suffix):
    text = json.dumps({"ENV_ID": "x", "GAMMA": gamma, "EPISODE_STEPS": steps})
    config = read(tmp_path_factory.mktemp("any"), f"a{suffix}", text)
    assert (config.gamma, config.episode_steps) == (gamma, steps)
