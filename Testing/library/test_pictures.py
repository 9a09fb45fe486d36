"""Montages, charts and the joint histogram."""

import itertools
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
import SimpleITK as sitk
from matplotlib.text import Text
from support import ROOT, points_of

from MRtoCTSynthesisLib.core.geometry import Grid
from MRtoCTSynthesisLib.reporting.canvas import DARK, Canvas
from MRtoCTSynthesisLib.reporting.charts import Line, line_chart
from MRtoCTSynthesisLib.reporting.histogram import joint_histogram
from MRtoCTSynthesisLib.reporting.pictures import PALETTE, Panel, ct_panel, montage

pytestmark = pytest.mark.filterwarnings("error")

AWKWARD_NAMES = ["$x$", r"$\nonsense{$", r"5\$", "_a", "<b>", "a & b -- c", "前立腺", "Rückenmark", "tab\there"]
GRID = Grid.centred((30, 24, 20), (4, 4, 4))
# A marker on three sides of the patient: its place in LPS, and a colour that nothing else in the picture has.
MARKERS = {"L": ((40, 0, 0), (255, 0, 0)), "A": ((0, -32, 0), (0, 255, 0)), "S": ((0, 0, 28), (0, 0, 255))}
OPPOSITE = {"L": "R", "A": "P", "S": "I"}


@pytest.fixture
def drawn(monkeypatch):
    """The canvases that have been turned into images."""
    canvases = []
    as_image = Canvas.as_image

    def recording(canvas):
        canvases.append(canvas)
        return as_image(canvas)

    monkeypatch.setattr(Canvas, "as_image", recording)
    return canvases


def noise(seed):
    return GRID.image(np.random.default_rng(seed).uniform(0, 1000, GRID.shape).astype(np.float32))


def texts_in(svg):
    return [element.text for element in ElementTree.fromstring(svg).iterfind(".//{*}text")]


def chart_of(names):
    lines = [Line(name, np.array([100, 50, 0]), PALETTE[0]) for name in names]
    return line_chart(np.arange(3), lines, "Dose (Gy)", "Volume (%)")


def places_of(letter, canvas):
    """The row and column of each label with this letter."""
    shares = [text.get_position() for text in canvas.figure.texts if text.get_text() == letter]
    return np.array([((1 - y) * canvas.height, x * canvas.width) for x, y in shares])


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
@pytest.mark.parametrize("flips", [(False, False, False), (True, False, True)])
def test_each_marker_lies_beside_the_label_of_its_side_however_the_axes_are_stored(drawn, order, flips):
    for side, (place, colour) in MARKERS.items():
        ball = np.linalg.norm(points_of(GRID) - place, axis=-1) < 9
        stored = sitk.Flip(sitk.PermuteAxes(GRID.image(ball.astype(np.float32)), order), flips)
        picture = np.asarray(montage("", [Panel("", stored, (0, 1), ((0, 0, 0), colour))]))
        marked = np.argwhere((picture == colour).all(axis=2))
        assert len(marked) > 100
        own = np.linalg.norm(marked[:, None] - places_of(side, drawn[-1]), axis=2).min(axis=1)
        opposite = np.linalg.norm(marked[:, None] - places_of(OPPOSITE[side], drawn[-1]), axis=2).min(axis=1)
        assert (own < opposite / 2).all()


def test_slices_are_shown_as_a_radiologist_expects(drawn):
    montage("", [ct_panel("CT", noise(0))])
    rows = [places_of(letter, drawn[0])[0, 0] for letter in "APSI"]
    assert rows == sorted(rows)
    assert (places_of("R", drawn[0])[:, 1] < places_of("L", drawn[0])[:, 1]).tolist() == [True, True]


def test_the_same_chart_gives_the_same_text():
    assert chart_of(["PTV"]) == chart_of(["PTV"])


def test_a_chart_shows_names_as_they_are_written():
    svg = chart_of(AWKWARD_NAMES)
    assert texts_in(svg)[-len(AWKWARD_NAMES) :] == AWKWARD_NAMES
    assert "<b>" not in svg


@pytest.mark.parametrize("name", AWKWARD_NAMES)
def test_pictures_take_any_name_without_a_formula_or_a_warning(drawn, name):
    montage(name, [ct_panel(name, noise(0))])
    joint_histogram(noise(0), noise(1), noise(2), (name, name))
    for canvas in drawn:
        assert not any(text.get_parse_math() for text in canvas.figure.findobj(Text) if "$" in text.get_text())


def test_dollar_signs_are_drawn():
    def inked_width(text):
        canvas = Canvas(200, 30, DARK)
        canvas.add_text(100, 15, text)
        return np.ptp(np.nonzero(np.asarray(canvas.as_image()) > 128)[1])

    assert inked_width("$x$") > 2.5 * inked_width("x")


def test_the_legend_names_only_solid_lines_and_a_line_may_end_early():
    lines = [Line("one stage", np.ones(1), PALETTE[0]), Line("partner", np.arange(3), PALETTE[1], dashed=True)]
    texts = texts_in(line_chart(np.arange(1, 4), lines, "Stage", "MAE", from_zero=False))
    assert texts[:4] == ["1", "2", "3", "Stage"]
    assert "one stage" in texts
    assert "partner" not in texts
    assert "Dose (Gy)" in texts_in(chart_of([]))


def test_a_chart_grows_to_hold_a_long_legend():
    svg = ElementTree.fromstring(chart_of([f"Structure {number}" for number in range(60)]))
    *_, last = svg.iterfind(".//{*}text")
    baseline = float(last.get("transform").split()[1].rstrip(")"))
    assert last.text == "Structure 59"
    assert baseline < float(svg.get("height"))


def test_the_joint_histogram_takes_an_image_that_is_nearly_constant():
    values = np.ones(GRID.shape, np.float32)
    values[0, 0, 0] = 2
    assert joint_histogram(GRID.image(values), noise(0), noise(1), ("a", "b")).mode == "RGB"


def test_threads_draw_the_same_pictures_and_change_no_global_setting():
    def draw(seed):
        return montage(f"Case {seed}", [ct_panel("CT", noise(seed))]).tobytes()

    settings = matplotlib.rcParams.copy()
    with ThreadPoolExecutor(4) as pool:
        at_once = list(pool.map(draw, range(8)))
    assert at_once == [draw(seed) for seed in range(8)]
    chart_of(["PTV"])
    assert dict.items(matplotlib.rcParams) == dict.items(settings)


def test_matplotlib_is_loaded_only_to_draw_and_pyplot_never():
    script = """
import sys
import SimpleITK as sitk
from MRtoCTSynthesisLib import compare, compare_contrasts, crossval, train, write_report
from MRtoCTSynthesisLib.reporting.pictures import ct_panel, montage
assert "matplotlib" not in sys.modules
montage("", [ct_panel("CT", sitk.Image(8, 8, 8, sitk.sitkInt16))])
assert "matplotlib" in sys.modules and "matplotlib.pyplot" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True)
