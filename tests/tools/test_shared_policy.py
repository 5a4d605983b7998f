"""A policy's file is data. Nothing in one runs code or touches a file."""

import base64
import json
import shlex

import pytest

from ppo import InputError, load_policy
from ppo.config.files import parse_assignments
from ppo.playing import Viewing
from ppo.storage.archive import load_archive, save_archive
from ppo.tools.evaluate import evaluate_run
from ppo.tools.export import export
from ppo.tools.shared_policy import are_harmless
from tests.robots.samples import A1, dog, written
from tests.runs import ROOT, TINY, toy, train

ONE_EPISODE = Viewing(1, render=False)
MARK = "from pathlib import Path\nPath(__file__).with_name('marked').touch()\ndef f(*_): ..."
"""A module that leaves a file beside itself when it is imported."""


def with_task(source, folder, task):
    """A copy of the policy's file `source`, away from its run, that records another task."""
    path = folder / "shared" / "policy.npz"
    path.parent.mkdir()
    save_archive(path, "policy", load_archive(source, "policy") | {"task": json.dumps(task)})
    return path


def tasks_that_would_leave_a_mark(folder):
    mark = str(folder / "marked")
    code = f"{folder}/code.py:f"
    walk = {"ENV_ID": "ppo.robots:Walk-v0"}
    return {
        "a function": {"ENV_ID": "os:mkdir", "ENV_KWARGS": {"path": mark}},
        "a file": {"ENV_ID": code},
        "a module before an id": {"ENV_ID": f"{folder}/code.py:Pendulum-v1"},
        "a wrapper": {"ENV_ID": "Pendulum-v1", "WRAPPERS": [code]},
        "a video": {"ENV_ID": "Pendulum-v1", "WRAPPERS": [{"RecordVideo": {"video_folder": mark}}]},
        "a term": walk | {"ENV_KWARGS": A1 | {"rewards": {code: 1}}},
        "a term's function": walk | {"ENV_KWARGS": A1, "EVAL_ENV_KWARGS": {"endings": {"a": {"function": code}}}},
    }


@pytest.mark.parametrize("case", tasks_that_would_leave_a_mark(ROOT))
def test_a_task_that_names_code_is_neither_played_nor_made_for_an_export(case, trained, tmp_path):
    (tmp_path / "code.py").write_text(MARK)
    path = with_task(trained.run_dir / "policy.npz", tmp_path, tasks_that_would_leave_a_mark(tmp_path)[case])
    with pytest.raises(InputError, match="add it to the command yourself: --set"):
        evaluate_run(path, ONE_EPISODE, None, {})
    export(path, "c", tmp_path / "policy.c")
    assert not (tmp_path / "marked").exists()


def test_the_arguments_of_a_contract_name_no_code_either(tmp_path):
    (tmp_path / "code.py").write_text(MARK)
    path = with_task(
        ROOT / "runs/Walk-v0/pretrained/policy.npz", tmp_path, {"ENV_ID": "ppo.robots:Walk-v0", "ENV_KWARGS": A1}
    )
    task = {"controller": None, "arguments": {"rewards": {f"{tmp_path}/code.py:f": 1}}, "made_of": {}}
    wrapping = {"hold": 1, "rescaling": None, "converters": [], "unknown": [], "observers": []}
    contract = {"wrapping": wrapping, "task": json.dumps(task), "longest_episode": 0}
    save_archive(path, "policy", load_archive(path, "policy") | {"contract": contract})
    assert evaluate_run(path, ONE_EPISODE, None, {"MAX_EPISODE_STEPS": 3})["lengths"] == [3]
    assert not (tmp_path / "marked").exists()


@pytest.mark.parametrize("name", ["dog.xacro", "dog.urdf"])
@pytest.mark.parametrize("is_sent_along", [False, True])
def test_a_xacro_that_a_policy_names_is_expanded_only_if_the_user_types_it(name, is_sent_along, trained, tmp_path):
    written(tmp_path, "word: private", "notes.yaml")
    quote = f"${{xacro.fatal(xacro.load_yaml('{tmp_path}/notes.yaml').word)}}"
    head = f'<robot xmlns:xacro="http://www.ros.org/wiki/xacro"><xacro:if value="{quote}"/>'
    model = str(tmp_path / ("gone" if is_sent_along else "shared") / name)
    task = {"ENV_ID": "ppo.robots:Walk-v0", "ENV_KWARGS": {"model": model}}
    path = with_task(trained.run_dir / "policy.npz", tmp_path, task)
    file = written(path.parent, dog().replace('<robot name="dog">', head), name)

    with pytest.raises(InputError, match="add it to the command yourself: --set 'ENV_KWARGS="):
        evaluate_run(path, ONE_EPISODE, None, {})
    with pytest.raises(InputError, match="private"):
        evaluate_run(path, ONE_EPISODE, None, {"ENV_KWARGS.model": file})


def test_an_objects_xacro_is_no_more_trusted_than_a_robots(tmp_path):
    assert are_harmless({"object": written(tmp_path)}, is_receiver_known=True)
    assert not are_harmless({"object": written(tmp_path, name="mug.xacro")}, is_receiver_known=True)


def test_a_models_path_may_not_lead_out_of_pybullets_folder():
    assert are_harmless({"model": "a1/a1.urdf"}, is_receiver_known=True)
    assert not are_harmless({"model": "a1/../../dog.urdf"}, is_receiver_known=True)


def test_the_names_of_a_robots_parts_may_have_colons():
    by_name = {name: {"leg:1": 0.1} for name in ("motor", "speed", "backlash", "phases")}
    assert are_harmless(by_name | {"guessed": {"speed": ["leg:1"]}}, is_receiver_known=True)
    assert not are_harmless({"rewards": {"leg:1": 0.1}}, is_receiver_known=True)


def test_the_error_gives_the_flags_that_play_it(tmp_path):
    params = {"ENV_ID": toy("Cue"), "ENV_KWARGS": {"actions": "discrete"}, "NUM_ITERATIONS": 1}
    run = train(tmp_path, **TINY | params).run_dir
    own_task = json.loads(load_archive(run / "policy.npz", "policy")["task"])
    path = with_task(run / "policy.npz", tmp_path, own_task)
    with pytest.raises(InputError) as refusal:
        evaluate_run(path, ONE_EPISODE, None, {})
    flags = shlex.split(str(refusal.value).partition("yourself: ")[2])
    changes = parse_assignments([word for word in flags if word != "--set"])
    assert changes == {"ENV_ID": toy("Cue"), "ENV_KWARGS": {"actions": "discrete"}}
    assert evaluate_run(path, ONE_EPISODE, None, changes) == evaluate_run(run, ONE_EPISODE, None, {})


def test_a_stock_task_with_plain_arguments_and_wrappers_plays(trained, tmp_path):
    task = {"ENV_ID": "Pendulum-v1", "ENV_KWARGS": {"g": 5}, "WRAPPERS": [{"ActionRepeat": {"steps": 4}}]}
    assert evaluate_run(with_task(trained.run_dir / "policy.npz", tmp_path, task), ONE_EPISODE, None, {})[
        "lengths"
    ] == [50]


@pytest.fixture(scope="module")
def with_body(tmp_path_factory):
    body = f"{ROOT}/tests/own_networks.py:stock"
    run = train(tmp_path_factory.mktemp("body"), ACTOR_BODY=body, **TINY | {"NUM_ITERATIONS": 1}).run_dir
    return run / "policy.npz"


def with_graph_layer(source, folder, **changes):
    """A copy of the policy's file `source`, with these changes to the layer that holds its body."""
    policy = load_archive(source, "policy")
    policy["layers"][1] |= changes
    path = folder / "policy.npz"
    save_archive(path, "policy", policy)
    return path


@pytest.mark.slow
@pytest.mark.parametrize("is_nested", [False, True])
def test_a_graph_that_writes_a_file_is_refused_when_it_is_loaded(is_nested, with_body, tmp_path):
    from ppo.base.backend import tf

    def write():
        tf.io.write_file(str(tmp_path / "marked"), "x")

    def call_another_graph():
        tf.function(write)()

    graph = tf.function(call_another_graph if is_nested else write).get_concrete_function().graph
    text = base64.b64encode(graph.as_graph_def().SerializeToString()).decode()
    with pytest.raises(InputError, match="the operation 'WriteFile', and a policy may hold only arithmetic"):
        load_policy(with_graph_layer(with_body, tmp_path, graph=text))


@pytest.mark.slow
def test_a_keras_export_builds_no_layer_that_reads_a_file(with_body, tmp_path, monkeypatch):
    from ppo.base.backend import keras

    monkeypatch.setattr(keras.saving, "deserialize_keras_object", lambda *_, **__: pytest.fail("it was built"))
    reader = {"module": "keras.layers", "class_name": "TFSMLayer", "config": {"filepath": str(tmp_path)}}
    config = json.loads(load_archive(with_body, "policy")["layers"][1]["keras_config"])
    config["config"]["layers"].append(reader)
    with pytest.raises(InputError, match="not Keras's own plain ones"):
        export(with_graph_layer(with_body, tmp_path, keras_config=json.dumps(config)), "keras", tmp_path / "p.keras")
