"""What the pictures draw."""

import io
import sys

import numpy as np
import pytest

import softfloat as sf
from tests.support import every_format


@pytest.fixture
def ax():
    return pytest.importorskip("matplotlib.figure").Figure().subplots()


def ticks(ax):
    """The position of each tick, and whether it is a short one."""
    segments = [segment for lines in ax.collections for segment in lines.get_segments()]
    return sorted((x, bool(abs(top - bottom) < 0.5)) for (x, bottom), (_, top) in segments)


def test_the_number_line_has_each_value(ax):
    positive = [0.5, 1, 1.5, 2, 3, 4, 6]
    assert sf.plot.number_line("e2m1", ax=ax) is ax
    assert [2**x for x, _ in ticks(ax)] == pytest.approx(positive)
    assert [short for _, short in ticks(ax)] == [True] + [False] * 6
    ax.clear()
    sf.plot.number_line("e2m1", scale="linear", ax=ax)
    assert [x for x, _ in ticks(ax)] == pytest.approx(sorted([0, *positive, *(-value for value in positive)]))


@pytest.mark.parametrize("name", ["e2m1", "e4m3fn", "e8m0", "f16", "bf16"])
def test_the_curve_is_the_error_that_rounding_makes(ax, name):
    x, y = sf.plot.relative_error(name, ax=ax).lines[0].get_data()
    midpoints = 2.0 ** np.array(x[:-1])
    errors = [abs(sf.quantize(value, name) - value) / value for value in midpoints[:400].tolist()]
    assert 2.0 ** np.array(y[: len(errors)]) == pytest.approx(errors)
    assert 2 ** x[-1] == pytest.approx(sf.get_format(name).max)


def test_any_format_can_be_drawn(ax):
    formats = [*every_format(3), sf.float32, sf.float128, sf.Format(24, 0)]
    sf.plot.number_line(formats, ax=ax)
    assert [label.get_text() for label in ax.get_yticklabels()] == [fmt.name for fmt in formats]
    ax.clear()
    lines = sf.plot.relative_error(*formats, ax=ax).lines
    assert lines[-2].get_xdata()[-1] == pytest.approx(16384) and min(lines[-2].get_ydata()) == pytest.approx(-113)
    ax.figure.savefig(io.BytesIO())


def test_bad_input(monkeypatch):
    with pytest.raises(TypeError, match="at least one format"):
        sf.plot.relative_error()
    with pytest.raises(ValueError, match="'log' or 'linear'"):
        sf.plot.number_line("e2m1", scale="symlog")
    with pytest.raises(ValueError, match="too many values"):
        sf.plot.number_line("f32", scale="linear")
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match="the extra 'plot'"):
        sf.plot.number_line("e2m1")
