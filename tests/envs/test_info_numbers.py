import numpy as np
import pytest
from gymnasium.vector import VectorEnv
from hypothesis import given
from hypothesis import strategies as st

from ppo.envs.adapting.columns import Columns
from ppo.envs.stepping.info_numbers import MAX_KEYS, InfoSums


def means(sums):
    return {name: total[0].sum() / total[1].sum() for name, total in sums.totals().items()}


def test_numbers_of_any_class_count_and_nothing_else_does():
    sums, loop = InfoSums(2), {}
    loop["loop"] = loop
    sums.add([{"a": 1, 3: True, "b": {"c": np.float16(2)}, "nan": np.nan}, {"a": np.array([[4.0]]), "nan": 5.0}])
    sums.add([{"text": "3", "none": None, "many": np.ones(2), "action_mask": np.ones(1), "list": [1]}, loop])
    assert means(sums) == {"a": 2.5, "3\xa0(info[3])": 1, "b/c": 2, "nan": 5}


def test_a_listed_name_brings_those_under_it():
    sums = InfoSums(1, ("reward", "x/y"))
    sums.add([{"reward": {"a": 1}, "rewards": 2, "x": {"y": 3, "z": 4}}])
    assert means(sums) == {"reward/a": 1, "x/y": 3}


def test_ever_new_keys_take_bounded_room():
    sums = InfoSums(1)
    for step in range(2 * MAX_KEYS):
        sums.add([{"steady": 1, step: 1}])
    assert len(sums.totals()) == MAX_KEYS
    assert sums.totals()["steady"][1] == 2 * MAX_KEYS


numbers = st.dictionaries(st.sampled_from("abc"), st.floats(-9, 9))
infos = st.builds(lambda flat, inner: flat | ({"in": inner} if inner else {}), numbers, numbers)


@given(st.lists(st.lists(infos, min_size=3, max_size=3), max_size=4))
def test_rows_and_the_columns_that_gymnasium_makes_of_them_agree_with_pandas(steps):
    import pandas as pd

    by_row, by_column, vector = InfoSums(3), InfoSums(3), VectorEnv()
    vector.num_envs = 3
    for step in steps:
        columns = {}
        for row, info in enumerate(step):
            columns = vector._add_info(columns, info, row)
        by_row.add(step)
        by_column.add(Columns([(columns, None)]))
    expected = pd.json_normalize([info for step in steps for info in step], sep="/").mean().to_dict()
    assert means(by_row) == pytest.approx(expected)
    assert means(by_column) == pytest.approx(expected)


def test_keys_with_one_flat_name_are_added_up_apart_in_rows_and_in_columns():
    info = {"a/b": 1.0, "a": {"b": 2.0}, 7: 3.0, "7": 4.0}
    by_row = InfoSums(1)
    by_row.add([info])
    by_column = InfoSums(1)
    by_column.add(Columns([(info, None)]))
    assert sorted(means(by_row).values()) == [1, 2, 3, 4]
    assert means(by_column) == means(by_row)
