"""`ppo plot`."""

from unittest import mock

import imageio.v3 as iio
import pytest

from ppo import InputError
from ppo.tools import plot


def test_each_run_is_drawn_from_its_logs(run, trained, tmp_path):
    other = tmp_path / "$other_"  # Another trainer's logs have no steps.
    other.mkdir()
    (other / "loss_logs.csv").write_text(",actor loss,critic_loss\n0,1,2\n1,3,4\n")
    (other / "score_logs.csv").write_text(",scores\n")
    with mock.patch.object(plot, "write_figure", wraps=plot.write_figure) as write_figure:
        plot.plot_runs([run, other], tmp_path / "out.png")
    figure, _ = write_figure.call_args.args
    panels = {axes.get_title(): axes for axes in figure.axes}

    critic = panels["Critic loss"]
    assert [list(line.get_ydata()) for line in critic.lines] == [trained.critic_loss_history, [2, 4]]
    assert [text.get_text() for text in figure.legends[0].get_texts()] == ["copy", "$other_"]
    assert critic.get_xlabel() == "Iterations"
    assert {"Explained variance", "Approx. KL", "Clip fraction", "Entropy"} < set(panels)
    assert iio.imread(tmp_path / "out.png").shape[1] == 1360


def test_a_folder_of_runs_names_those_inside(run, tmp_path):
    with pytest.raises(InputError, match=f"inside it: {run}"):
        plot.plot_runs([tmp_path], tmp_path / "out.png")
