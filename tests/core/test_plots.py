"""The plots show the numbers they were given, in the right places."""

import math

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb
from matplotlib.contour import ContourSet
from pytest import approx

from micrograd import DivergenceError, Value, fit, minimize, nn, plots
from micrograd.estimators import Classifier
from micrograd.training.loop import History

POINTS = [[-2, -1], [2, -1], [0, 3]]


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def contour_sets(ax, filled):
    return [c for c in ax.collections if isinstance(c, ContourSet) and c.filled == filled]


def colour_at(ax, point):
    (region,) = [c for c in contour_sets(ax, True) if c.get_paths()[0].contains_point(point)]
    return tuple(region.get_facecolor()[0][:3])


def test_loss_curves_of_a_history():
    ax = History([3.0, 2.0], [4.0, 3.5]).plot(log=True)
    assert [line.get_xydata().tolist() for line in ax.lines] == [
        [[1, 3], [2, 2]],
        [[1, 4], [2, 3.5]],
    ]
    assert legend(ax) == ["training", "validation"]
    assert (ax.get_xlabel(), ax.get_yscale()) == ("epoch", "log")


def test_loss_curves_compare_named_lists_and_keep_their_names_as_typed():
    ax = plots.loss_curves({r"$\oops$": [Value(2), Value(1)], 0.1: np.array([5, 4])})
    ax.figure.canvas.draw()
    assert [list(line.get_ydata()) for line in ax.lines] == [[2, 1], [5, 4]]
    assert (legend(ax), ax.get_xlabel()) == ([r"$\oops$", "0.1"], "step")


@pytest.mark.parametrize("no", [0, -1])
def test_the_boundary_of_one_output_lies_at_its_threshold(no):
    frame = pd.DataFrame(POINTS, columns=["width", "height"])
    ax = plots.decision_boundary(lambda x: x[0] + 2 * x[1], frame, [no, no, 1], threshold=1)
    vertices = contour_sets(ax, False)[0].get_paths()[0].vertices
    assert vertices @ [1, 2] == approx(np.ones(len(vertices)))
    assert (colour_at(ax, (-2, -1)), colour_at(ax, (0, 3))) == (to_rgb("C0"), to_rgb("C1"))
    assert (legend(ax), ax.get_ylabel()) == ([f"class {no}", "class 1"], "height")


def test_each_region_has_the_colour_of_its_class():
    def nearest(x):
        return [-((x[0] - a) ** 2) - (x[1] - b) ** 2 for a, b in POINTS]

    ax = plots.decision_boundary(nearest, POINTS, [0, 1, 2], resolution=12)
    dots = [c for c in ax.collections if not isinstance(c, ContourSet)]
    for point, dot in zip(POINTS, dots, strict=True):
        assert dot.get_offsets().tolist() == [point]
        assert colour_at(ax, point) == tuple(dot.get_facecolor()[0][:3])


def test_a_model_that_always_gives_one_class():
    ax = plots.decision_boundary(lambda x: Value(1), POINTS, [0, 0, 1], resolution=3)
    assert (colour_at(ax, (0, 0)), contour_sets(ax, False)) == (to_rgb("C1"), [])


@pytest.mark.parametrize("start", [2.0, [2.0]])
def test_a_path_on_a_curve_with_a_gap_where_f_is_undefined(start):
    run = minimize(lambda x: np.sum(x) - np.sum(x).log(), start, lr=0.5)
    curve, path = run.plot(bounds=(-1, 3)).lines[:2]
    expected = [x - math.log(x) if x > 0 else math.nan for x in curve.get_xdata()]
    assert list(curve.get_ydata()) == approx(expected, nan_ok=True)
    assert path.get_xydata().tolist() == np.c_[run.path, run.values].tolist()


def test_paths_on_contours():
    def f(p):
        return p[0] ** 2 + 4 * p[1] ** 2

    runs = {"slow": minimize(f, [2, 1], lr=0.01, max_steps=5), "fast": minimize(f, [2, 1])}
    ax = plots.descent_path(runs)
    (contours,) = contour_sets(ax, False)
    assert f(contours.get_paths()[-3].vertices.T) == approx(contours.levels[-3], rel=0.01)
    assert ax.lines[0].get_xydata().tolist() == runs["slow"].path
    assert legend(ax)[0] == "slow: max_steps at step 5"


def test_a_diverged_run_is_framed_around_its_first_steps():
    ax = minimize(lambda x: x * x, 1.0, lr=1.1).plot()
    assert 2 < ax.get_xlim()[1] < 20
    assert legend(ax)[0].startswith("diverged")


def test_each_plot_draws_on_the_axes_it_is_given():
    axes = plt.subplots(1, 3)[1]
    assert plots.loss_curves([1], ax=axes[0]) is axes[0]
    assert plots.decision_boundary(sum, POINTS, [0, 1, 1], ax=axes[1], resolution=4) is axes[1]
    assert plots.descent_path(minimize(abs, 0), ax=axes[2]) is axes[2]
    assert all(ax.has_data() for ax in axes) and len(plt.get_fignums()) == 1


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: plots.loss_curves({}), "at least one run"),
        (lambda: plots.decision_boundary(sum, [[1, 2, 3]], [0]), "2 features.*got 3"),
        (lambda: plots.decision_boundary(sum, POINTS, np.eye(3)), "one class for each row"),
        (lambda: plots.decision_boundary(sum, POINTS, [0, 1, 2], resolution=2), "row 2.*class 2"),
        (lambda: minimize(sum, [0, 0, 0], max_steps=1).plot(), "1 or 2 variables, got 3"),
        (lambda: minimize(sum, [0, 0], max_steps=1).plot(bounds=(0, 1)), "2 .low, high. pair"),
    ],
)
def test_what_cannot_be_drawn_is_refused_with_no_empty_figure_left(call, words):
    with pytest.raises(ValueError, match=words):
        call()
    assert plt.get_fignums() == []


def test_a_confusion_matrix_counts_as_scikit_learn_does():
    from sklearn.metrics import confusion_matrix

    generator = np.random.default_rng(0)
    scores, true = generator.normal(size=(40, 3)), generator.integers(3, size=40)
    ax = plots.confusion_matrix(scores, true, labels=["$a$", "b", "c"])
    assert (ax.images[0].get_array() == confusion_matrix(true, scores.argmax(axis=1))).all()
    assert not ax.get_xticklabels()[0].get_parse_math()
    ax = plots.confusion_matrix([0.2, 0.7, 0.9], [-1, -1, 1], threshold=0.5)
    assert ax.images[0].get_array().tolist() == [[1, 1], [0, 1]]
    with pytest.raises(ValueError, match="each of 3 classes"):
        plots.confusion_matrix(scores, true, labels=["a"])


def test_bounds_hold_both_axes_of_a_descent():
    run = minimize(lambda x: x**2, 3.0, lr=0.9)
    assert plots.descent_path(run, bounds=(-1, 1)).get_ylim()[1] < 1.2


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize("end", [1e7, 1e300, 1.7e308, math.inf, math.nan])
@pytest.mark.quick_cases(3)
def test_a_diverged_loss_is_a_curve_with_a_sentence(end, log):
    ax = plots.loss_curves({"slow": [2, 1, 0.5, 0.2], "fast": [2, 9, end, end]}, log=log)
    ax.figure.canvas.draw()
    assert legend(ax) == ["slow", "fast diverged at step 2", "Try a smaller learning rate."]
    low, high = ax.get_ylim()
    assert low < 0.2 and 9 < high < 1e7


def test_a_gap_or_a_large_falling_loss_is_no_divergence():
    assert plots.loss_curves([1e9, math.nan, 1e8]).get_legend() is None


def test_the_history_of_a_diverged_fit_says_so():
    history = History()
    with pytest.raises(DivergenceError):
        fit(nn.MLP(1, [1]), [10, 20], [1, 2], history=history, progress=False)
    assert legend(history.plot())[0] == f"the loss diverged at epoch {len(history.loss) + 1}"


def test_a_leap_along_one_axis_does_not_flatten_the_contours():
    ax = minimize(lambda p: p[0] ** 2 + 500 * p[1] ** 2, [3, 1], lr=0.1).plot()
    assert np.ptp(ax.get_xlim()) == approx(np.ptp(ax.get_ylim()))


def test_a_classifier_with_text_labels_plots():
    frame, kinds = pd.DataFrame(POINTS * 4, columns=["a", "b"]), ["z", "$x", "y"] * 4
    classifier = Classifier(random_state=0).fit(frame, kinds)
    ax = plots.decision_boundary(classifier, frame[["b", "a"]], kinds, resolution=12)
    assert legend(ax) == ["$x", "y", "z"]
    assert [colour_at(ax, point) for point in POINTS] == [to_rgb(f"C{k}") for k in (2, 0, 1)]

    scores, wrong = classifier.predict_proba(frame), ["y", *kinds[1:]]
    for outputs, labels in (classifier.predict(frame), None), (scores, classifier.classes_):
        ax = plots.confusion_matrix(outputs, pd.Series(wrong), labels=labels)
        assert ax.images[0].get_array().tolist() == [[4, 0, 0], [0, 4, 1], [0, 0, 3]]
        assert [text.get_text() for text in ax.get_yticklabels()] == ["$x", "y", "z"]
    with pytest.raises(ValueError, match="labels=classifier.classes_"):
        plots.confusion_matrix(scores, kinds)


def test_predicted_classes_may_be_any_numbers():
    for form in list, np.array:
        ax = plots.confusion_matrix(form([3, 7, 7]), [3, 3, 7])
        assert ax.images[0].get_array().tolist() == [[1, 1], [0, 1]]
