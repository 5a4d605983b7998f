"""That the plots can be read."""

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

from ppo.base.drawing import compact, shortened
from ppo.reporting.curves import Curve, panels_of
from ppo.reporting.figures import draw
from ppo.reporting.fitting import fitted_view
from ppo.storage import Series


def falling(start, end):
    """A curve that has all but reached its end after a tenth of its length."""
    return end + (start - end) * np.exp(-np.arange(300) / 3)


def curve(values):
    series = Series()
    series.extend(1e5 * np.arange(len(values)), values)
    return Curve(series)


def test_a_good_run_and_a_bad_one_lie_apart_after_a_dreadful_start():
    view = fitted_view([falling(-1.3e6, -2700), falling(-1.3e6, -3300)], are_scores=True)
    assert view.low < -3300 < -2700 < view.high
    assert 600 / (view.high - view.low) > 0.2
    assert view.beyond == [-1.3e6]


def test_a_run_that_never_left_its_start_does_not_flatten_the_others():
    view = fitted_view([falling(-1.3e6, -2700), np.full(300, -1e6)], are_scores=True)
    assert view.low > -10_000


@pytest.mark.parametrize(
    "values", [falling(-1200, -150), falling(0, 1), falling(20, 500), np.zeros(9), np.full(3, np.nan)]
)
def test_an_ordinary_curve_is_shown_whole(values):
    assert fitted_view([values], are_scores=True) is None


@pytest.mark.parametrize("names", [[""], [f"a/very/long/folder/name/that/goes/on/and/on-seed{n}" for n in range(5)]])
def test_no_label_is_clipped_and_no_legend_covers_a_panel(names):
    logs = {
        "score": {"scores": curve(falling(-1.3e9, -2_345_678))},
        "loss": {"actor loss": curve(falling(-1e-4, -1.25e-5)), "critic_loss": curve(falling(1, 1e-6))},
        "eval": {"mean": curve([-3e6, -2e6]), "baseline": curve([-2.1e6] * 2)},
        "task": {f"{'wide ' * 20}{panel}/{'part ' * 9}{n}": curve([n, 1e6]) for panel in "ab" for n in range(8)},
    }
    figure = draw(dict.fromkeys(names, panels_of(logs)), "/home/someone/" + "deep/" * 40 + "Task: run")
    FigureCanvasAgg(figure).draw()
    whole = figure.get_tightbbox().transformed(figure.dpi_scale_trans)
    assert figure.bbox.contains(*whole.min)
    assert figure.bbox.contains(*whole.max)
    legends = [*figure.legends, *filter(None, (axes.get_legend() for axes in figure.axes))]
    assert len(legends) == 3 + (len(names) > 1)
    assert not any(legend.get_window_extent().overlaps(axes.bbox) for legend in legends for axes in figure.axes)
    assert "someone" not in figure.get_suptitle()
    assert list(figure.axes[0].lines[-1].get_ydata()) == [-2.1e6] * 2


def test_numbers_and_names_are_short():
    assert [compact(number) for number in (2500, 25_000, 1.3e6, 0.25)] == ["2500", "25k", "1.3M", "0.25"]
    assert shortened("C:\\Users\\me\\runs\\Heater\\first") == "Heater/first"
    assert shortened("abcdefghijklmnop", 9) == "abc…lmnop"
