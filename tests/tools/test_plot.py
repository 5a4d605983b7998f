import imageio.v3 as iio
import pytest

from ppo import InputError
from ppo.tools import plot


def test_each_run_is_drawn_from_its_logs(run, trained, tmp_path, monkeypatch):
    other = tmp_path / "$other_"  # Another trainer's logs have no steps.
    other.mkdir()
    (other / "loss_logs.csv").write_text(",actor loss,critic_loss\n0,1,2\n1,3,4\n")
    (other / "score_logs.csv").write_text(",scores\n")
    figures, as_image = [], plot.as_image
    monkeypatch.setattr(plot, "as_image", lambda figure, kind: figures.append(figure) or as_image(figure, kind))
    plot.plot_runs([run, other], tmp_path / "out.png")
    critic = figures[0].axes[2]
    assert [list(line.get_ydata()) for line in critic.lines] == [trained.critic_loss_history, [2, 4]]
    assert [text.get_text() for text in critic.get_legend().get_texts()] == ["copy", "$other_"]
    assert critic.get_xlabel() == "Iterations"
    assert iio.imread(tmp_path / "out.png").shape[1] == 1300
    assert {"Explained variance", "Approx. KL", "Clip fraction", "Entropy"} < {
        one.get_title() for one in figures[0].axes
    }


def test_a_folder_of_runs_names_those_inside(run, tmp_path):
    with pytest.raises(InputError, match=f"inside it: {run}"):
        plot.plot_runs([tmp_path], tmp_path / "out.png")
