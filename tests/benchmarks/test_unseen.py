"""The bookkeeping of `benchmarks/unseen.py`, with made-up results in place of training."""

import pytest

from benchmarks import measuring, unseen


@pytest.fixture
def trainings(tmp_path, monkeypatch):
    """The runs that were trained. A run costs 100 times its seed, where the rule costs 100."""
    runs = []

    def train_and_score(name, seed, steps):
        runs.append((name, seed))
        return unseen.Result(score=-100.0 * seed, rule_score=-100.0, steps=steps or 1000, seconds=1.0)

    monkeypatch.setattr(measuring, "RESULTS", tmp_path)
    monkeypatch.setattr(unseen, "train_and_score", train_and_score)
    return runs


def test_a_run_with_a_result_is_skipped(trainings):
    unseen.main(["tank", "--seeds", "1"])
    unseen.main(["tank", "--seeds", "1", "2"])
    assert trainings == [("tank", 1), ("tank", 2)]
    assert list(measuring.load("unseen")["tank"]) == ["1", "2"]


def test_another_budget_does_not_pass_for_the_usual_one(trainings):
    unseen.main(["tank", "--seeds", "1", "--steps", "50"])
    assert measuring.load("unseen") == {}
    assert measuring.load("unseen-50")["tank"]["1"]["steps"] == 50


def test_a_run_that_another_copy_has_taken_is_left_to_it_and_named(trainings, capsys):
    with unseen.lock("unseen-tank-1"):
        unseen.main(["tank", "cruise", "--seeds", "1"])
    assert trainings == [("cruise", 1)]
    assert "left out of the means: tank (seed 1)." in capsys.readouterr().out


def test_a_result_that_another_copy_saves_meanwhile_is_kept(trainings, monkeypatch):
    def train_while_another_saves(*_):
        measuring.save("unseen", {"cruise": {"1": {"score": -1.0}}})
        return {"score": -2.0}

    monkeypatch.setattr(unseen, "train_and_score", train_while_another_saves)
    unseen.run_if_missing("tank", seed=1, steps=None)
    assert list(measuring.load("unseen")) == ["cruise", "tank"]


def test_the_halves_have_their_own_means_and_are_shown_only_if_asked_for(trainings, capsys):
    unseen.main(["tank", "queues", "--seeds", "1", "2"])
    tuning, set_aside = capsys.readouterr().out.split("### Applied tasks, set-aside half")
    assert "| tank | 150.00 | 100.00 | 1.500 | 1.000, 2.000 | 1,000 | 1 |" in tuning
    assert "queues" not in tuning
    assert "**1.500**" in set_aside

    unseen.main(["tuning", "--seeds", "1"])
    assert "set-aside" not in capsys.readouterr().out


def test_an_unknown_name_is_refused_before_anything_trains(trainings, capsys):
    with pytest.raises(SystemExit, match="2"):
        unseen.main(["tank", "tnak", "--seeds", "1"])
    assert 'unknown task or group "tnak"' in capsys.readouterr().err
    assert trainings == []
