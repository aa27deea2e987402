"""The numbers that a lesson invites a reader to change, each over a range."""

import warnings

import pytest
from lesson import Lesson
from test_experiments import CHANGES

RATES = 0, 0.001, 1, 100
# The text in a cell, with its number marked off by « and », and what to try in its place.
RANGES = {
    1: {
        "x**«3» - 2": (0, 10),
        "w, x, y = Value(«1.0»": (0, -1e6),
        "«0.1» * dL_dw": RATES,
        "Value(«0.8»,": (0, -1000),
        "lr=«0.1», names": (0.001, 100),
        "weight = Value(«1.0»)": (2.5, -1e6),
        "[Value(«2.0»), Value(3.0)]": (0, -1e6),
    },
    3: {
        "x.data -= «0.25»": RATES,
        "minimize(parabola, -1.0, lr=«0.25»)": (0.001, 1, 100),
        '"too large": «1.05»': (0.5, 3, 1000),
        "+ «5» * (p[1]": (0, 500, -5),
        "lr=«0.18»": (0.001, 0.2, 100),
        "start, lr=«0.03»": (0.3, 100),
        "lr=«0.3», max_steps=25": (0.001, 2, 100),
        "rate *= «0.95»": (0, 1.5),
    },
    4: {
        "nn.Layer(4, «3»,": (1, 20),
        "learner = nn.MLP(1, «[2, 1]»)": ([1], [1, 1], [30, 1], [4, 4, 1]),
        "«0.15» * p.grad": (0, 0.25, 1, 1000),
    },
    5: {"lr=«0.01»": (1e-6, 10), "size = «50»": (7, 5000)},
    6: {
        "rate=«0.3»": (0, 0.001, 3),
        "x = to_values([«1», 2": (0, -1000),
    },
    "6b": {"to_values([[«1», 4]": (0, 1000), "rng.normal(0, «0.7»": (0.01, 3)},
    7: {
        "w, x, b = Value(«0.5»)": (0, 1000),
        "range(«40»)": (0, 3, 200),
        "loss, lr=«0.1»": (0.001, 100),
        "model=network, lr=«0.1»": (0.001, 100),
    },
    8: {"lr=«3.0»": (1e-6, 1000), "circle = Circle(area=«0.0»)": (1e-9, 1, 100)},
    9: {"lr=«0.002»": (1e-6, 10)},
    10: {"lr=«0.005»": (1e-6, 10), "to_values([«2», 3": (23, -1000)},
    11: {
        "lr=«0.002»": (1e-6, 0.1),  # at 10, fit stops it with a DivergenceError
        "[[«0.2», -0.1": (0, 1000),
    },
    12: {"lr=«0.005»": (1e-6, 10), "[[«0.4», -0.3": (0, 1000), "[«0.95», 0.5": (0, 1)},
    13: {"lr=«0.005»), History()": (1e-6, 10), "Q=to_values([[«1»,": (0, 1000)},
    14: {"epochs=1, lr=«0.05»": (1e-6, 10)},
    15: {"decay=False, lr=«0.3»": (0, 1000), "STIFFNESS = «1.0»": (0, 50)},
}
# Only what makes a lesson short, so that the numbers above are still there to be changed.
SHORTER = {4: {"steps=200": "steps=8"}}
for n in CHANGES.keys() - {1, 3, 4, "6b", 7}:
    SHORTER[n] = {old: new for old, new in CHANGES[n].items() if "lr=" not in old}
del SHORTER[5]["size = 50"], SHORTER[6]["rate=0.3"], SHORTER[15]["1.0, 9.0"]
SHORTER[5]["load_digits(return_X_y=True)"] = "[x[:200] for x in load_digits(return_X_y=True)]"
SHORTER[14]["epochs=30, lr"] = "epochs=1, lr"
SHORTER[15] |= {"steps=1000, lr": "steps=9, lr", "steps=1000)": "steps=20)"}


@pytest.mark.slow
@pytest.mark.parametrize("number", RANGES)
def test_the_inviting_numbers_can_be_changed(number):
    lesson = Lesson(number).edited(SHORTER.get(number, {})).run()
    for marked, others in RANGES[number].items():
        before, original, after = marked.replace("»", "«").split("«")
        cell = lesson.index(before + original + after)
        source, cells = lesson.sources[cell], lesson.with_readers(cell)
        for other in others:
            lesson.sources[cell] = source.replace(
                before + original + after, f"{before}{other}{after}"
            )
            print(marked, other)  # for the report of a failure
            with warnings.catch_warnings(action="error", category=UserWarning):
                for i in cells:
                    lesson.run([i]).outputs[i].appearance()
        lesson.sources[cell] = source
        lesson.run(cells)


@pytest.mark.parametrize("network", ["learner = nn.MLP(1, [2, 1])", "nn.MLP(2, [8, 8, 1]"])
def test_a_wrong_number_of_outputs_is_explained(network):
    lesson = Lesson(4).edited({network: network.replace(", 1]", "]"), "steps=200": "steps=2"})
    with pytest.raises(ValueError, match="needs one target for each output"):
        lesson.run()


@pytest.mark.slow
@pytest.mark.parametrize(("rate", "cell"), [(0.25, "final_losses ="), (1, "learner =")])
def test_a_diverging_run_is_a_curve_with_a_sentence(rate, cell):
    lesson = Lesson(4).edited({"0.15 * p.grad": f"{rate} * p.grad", "steps=200": "steps=60"})
    (figure,) = lesson.run(range(lesson.index(cell) + 1)).output(cell).figures
    words = [text.get_text() for text in figure.findobj(lambda x: hasattr(x, "get_text"))]
    assert any("diverged at step" in text for text in words)
