"""The C export, built into a program of its own with every warning on."""

import ast
import re
import shutil
import subprocess
from string import Template

import numpy as np
import pytest
from gymnasium import spaces
from numpy.testing import assert_allclose

from ppo import InputError, RunError
from ppo.base.activations import ACTIVATIONS
from ppo.policy import Policy
from ppo.policy.layers import c_program
from ppo.spaces import Spaces, leaves_of, part_of
from ppo.storage.archive import save_archive
from ppo.tools.export import export
from ppo.tools.export.c_source import c_files

pytestmark = pytest.mark.skipif(not shutil.which("gcc"), reason="needs gcc")
STRICT = "-std=c99 -O2 -Wall -Wextra -Wpedantic -Wconversion -Wdouble-promotion -Wshadow -Werror"
CORTEX = "arm-none-eabi-gcc -mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16"
EPISODE_LENGTH = 40
MAIN = Template("""
#include <stdio.h>
#include "policy.h"
int main(void) {
    float given[99], action[POLICY_ACTION_SIZE];
    $declare_memory;
    for (int step = 0; fread(given, 4, $floats_per_step, stdin); step++) {
        if (step % $episode_length == 0) { $reset_memory; }
        policy_act($arguments);
        fwrite(action, 4, POLICY_ACTION_SIZE, stdout);
    }
    return 0;
}
""")
"""A program that reads each step's observation and mask from its input, and writes the action to its output."""

SEEN = spaces.Dict({"arm */ ??/": spaces.Box(-30, 30, (2, 2)), "gear": spaces.Discrete(3, start=1)})
MIXED = spaces.Dict(
    pick=spaces.MultiDiscrete([2, 3], start=[-1, 4]),
    turns=spaces.Box(-9, 9, (2,), np.int32),
    valve=spaces.MultiBinary(2),
    wheel=spaces.Box(np.array([1, -np.inf], "f"), np.array([3, np.inf], "f")),
)
SEEN_SIZE = 7
"""The floats in a flat observation: four for the arm, and three for the one-hot gear."""
MASKS = [[1, 1, 0, 1, 1, 1, 0, 1, 1], [0, 1, 1, 0, 0, 1, 1, 0, 1]]


def random_policy(activation="tanh", cell=None, frames=1, has_masks=False):
    """A policy from `SEEN` to `MIXED` with random weights, and a "gru" or "lstm" `cell` if that is not None."""
    rng = np.random.default_rng(0)
    inputs = SEEN_SIZE * frames
    units = 9
    cell_units = 5
    outputs = 11

    def drawn(*shape):
        return (rng.normal(size=shape) / np.sqrt(shape[0])).astype("f")

    layers = [
        {"kind": "standardise", "mean": drawn(inputs), "inverse_std": drawn(inputs), "limit": 10.0},
        {"kind": "dense", "kernel": drawn(inputs, units), "bias": drawn(units)},
        {"kind": "layer_norm", "gamma": 1 + drawn(units), "beta": drawn(units), "epsilon": 1e-5},
        {"kind": activation},
    ]
    if cell:
        gates = cell_units * (3 if cell == "gru" else 4)
        bias = drawn(2, gates) if cell == "gru" else drawn(gates)
        kernels = {"kernel": drawn(units, gates), "recurrent_kernel": drawn(cell_units, gates)}
        layers.append({"kind": cell, "bias": bias} | kernels)
        units += cell_units  # The cell's output goes beside its input.
    layers.append({"kind": "dense", "kernel": drawn(units, outputs), "bias": drawn(outputs)})
    return Policy(Spaces(SEEN, MIXED, has_masks), layers, np.zeros(4, "f"), frames)


def main_program(has_memory, has_masks):
    """`MAIN`, filled in for a policy of `random_policy`."""
    arguments = ["given"]
    floats_per_step = SEEN_SIZE
    if has_masks:
        arguments.append(f"given + {SEEN_SIZE}")
        floats_per_step += len(MASKS[0])
    arguments.append("action")
    if has_memory:
        arguments.append("&memory")
    return MAIN.substitute(
        declare_memory="policy_memory memory" if has_memory else "",
        reset_memory="policy_reset(&memory)" if has_memory else "",
        floats_per_step=floats_per_step,
        episode_length=EPISODE_LENGTH,
        arguments=", ".join(arguments),
    )


def exported(policy, folder, name="policy.c"):
    save_archive(folder / "policy.npz", "policy", policy.snapshot())
    return export(folder / "policy.npz", "c", folder / name)


@pytest.mark.parametrize(
    ("activation", "cell", "frames", "has_masks"),
    [*((name, None, 1, False) for name in ACTIVATIONS), ("relu", "gru", 1, True), ("tanh", "lstm", 3, False)],
)
def test_it_acts_as_the_numpy_policy_over_whole_episodes(activation, cell, frames, has_masks, tmp_path):
    policy = random_policy(activation, cell, frames, has_masks)
    assert exported(policy, tmp_path).difference < 1e-5
    (tmp_path / "main.c").write_text(main_program(has_memory=cell is not None, has_masks=has_masks))
    subprocess.run(["gcc", *STRICT.split(), "main.c", "policy.c"], cwd=tmp_path, check=True)  # With no -lm.
    if shutil.which("arm-none-eabi-gcc"):
        subprocess.run([*CORTEX.split(), *STRICT.split(), "-c", "policy.c"], cwd=tmp_path, check=True)

    given = []
    expected = []
    steps = 3 * EPISODE_LENGTH
    SEEN.seed(0)
    for step in range(steps):
        if step % EPISODE_LENGTH == 0:
            policy.reset()
        observation = SEEN.sample()
        mask = MASKS[step % 2] if has_masks else None
        action = policy.act(observation, action_mask=mask)
        given.append([*spaces.flatten(SEEN, observation), *(mask or ())])
        expected.append(np.concatenate([part_of(action, keys) for keys, _ in leaves_of(MIXED)]))
    output = subprocess.check_output([tmp_path / "a.out"], input=np.array(given, "f").tobytes())
    assert_allclose(np.frombuffer(output, "f").reshape(steps, -1), expected, atol=1e-5, rtol=0)


def test_a_name_that_is_no_identifier_is_compiled_and_compared_too(tmp_path):
    assert exported(random_policy(cell="gru"), tmp_path, "a policy.c").difference < 1e-5


def test_a_file_that_differs_is_not_kept(tmp_path, monkeypatch):
    monkeypatch.setitem(c_program._FUNCTIONS, "squash", "static float squash(float x) { return x; }")
    with pytest.raises(RunError, match="differs from the policy"):
        exported(random_policy(), tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["policy.npz"]


def test_images_and_names_that_c_cannot_include_are_refused(tmp_path):
    with pytest.raises(InputError, match="C must include this name"):
        exported(random_policy(), tmp_path, 'a"b.c')
    seeing = Spaces(spaces.Box(0, 255, (8, 8), np.uint8), spaces.Discrete(2))
    policy = Policy(seeing, [], np.zeros(0, "f"))
    policy._actor.layers.append({"kind": "encoder"})
    with pytest.raises(InputError, match="cannot be written in C"):
        c_files(policy, tmp_path / "a.c")


def constant_policy(action, size):
    """A policy that takes `size` numbers, remembers two frames, and always gives this action."""
    task_spaces = Spaces(spaces.Box(-1, 1, (size,)), spaces.Box(-1, 1, (1,)))
    layer = {"kind": "dense", "kernel": np.zeros((2 * size, 1), "f"), "bias": np.array([action], "f")}
    return Policy(task_spaces, [layer], np.zeros(1, "f"), 2)


def write_c(policy, path):
    """Write a policy's C file and header. Returns the header's text."""
    for name, text in c_files(policy, path).items():
        (path.parent / name).write_text(text, encoding="utf-8")
    return path.with_suffix(".h").read_text(encoding="utf-8")


@pytest.mark.parametrize("included", [".h", ".c"])
def test_several_exports_share_a_program(tmp_path, included):
    stems = ["policy", "left_leg", "left-leg", "Left_leg", "2 legs", "\u811a", "\u624b"]
    includes = ""
    body = ""
    for number, stem in enumerate(stems, 1):
        header = write_c(constant_policy(number / 8, size=number), tmp_path / f"{stem}.c")
        prefix = stem if stem in ("policy", "left_leg") else re.search(r"void (\w+)_act", header)[1]
        includes += f'#include "{stem}{included}"\n'
        body += f"{{ {prefix}_memory memory; {prefix}_reset(&memory); {prefix}_act(seen, &action, &memory); }}\n"
        body += f'printf("%d:%g ", {prefix.upper()}_OBSERVATION_SIZE, (double)action * 8);\n'
    main = f"#include <stdio.h>\n{includes}int main(void) {{ float seen[9] = {{0}}, action;\n{body}return 0; }}\n"
    (tmp_path / "main.c").write_text(main, encoding="utf-8")
    sources = [f"{stem}.c" for stem in stems] if included == ".h" else []
    subprocess.run(["gcc", *STRICT.split(), "main.c", *sources], cwd=tmp_path, check=True)
    assert subprocess.check_output([tmp_path / "a.out"], text=True) == "1:1 2:2 3:3 4:4 5:5 6:6 7:7 "


def test_the_header_spells_every_key_as_python_would(tmp_path):
    keys = ["\u4f4d\u7f6e", "\u901f\u5ea6", "a*/b", "a/*b", "a??/", "a\nb", "a\\"]
    task_spaces = Spaces(spaces.Dict([(key, spaces.Box(-1, 1, (1,))) for key in keys]), spaces.MultiBinary(2))
    layer = {"kind": "dense", "kernel": np.zeros((7, 2), "f"), "bias": np.zeros(2, "f")}
    header = write_c(Policy(task_spaces, [layer], np.zeros(0, "f")), tmp_path / "policy.c")
    assert list(map(ast.literal_eval, re.findall(r"observation\[(.*)\]", header))) == keys
    assert keys[0] in header
    subprocess.run(["gcc", *STRICT.split(), "-c", "policy.c"], cwd=tmp_path, check=True)
