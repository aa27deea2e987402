"""Lessons survive what learners do to them: other settings, cells run again, the stop button."""

import pytest
from lesson import Lesson

# Other rates and sizes for each lesson. They also shorten the long ones, which run three times.
CHANGES = {
    1: {"0.1 * dL_dw": "0.3 * dL_dw", "Value(1.5,": "Value(-4.0,", "lr=0.1,": "lr=0.5,"},
    3: {
        '"about right": 0.3': '"about right": 0.5, "hopping": 1',
        "slow = minimize(parabola, -1.0, lr=0.001)": "slow = minimize(parabola, -1.0, lr=1.5)",
        "start, lr=0.05": "start, lr=0.3",
        "lr=0.03) for start in [-0.1, 0.4]": "lr=2) for start in [-0.1, 0.4, 3]",
    },
    4: {
        "nn.Layer(4, 3,": "nn.Layer(2, 5,",
        "learner = nn.MLP(1, [2, 1])": "learner = nn.MLP(1, [5, 1])",
        "steps=200": "steps=5",
        "0.15 * p.grad": "0.01 * p.grad",
        "nn.MLP(2, [8, 8, 1]": "nn.MLP(2, [1, 1]",
        "nn.Neuron(2)": "nn.Neuron(3)",
        '"relu", "tanh"]': '"relu", "tanh", "sigmoid"]',
        'rivals = ["linear", "relu"]': 'rivals = ["tanh"]',
        "widths = [2, 8]": "widths = [1, 2, 3]",
    },
    5: {
        "[32, 10]": "[2, 10]",
        "lr=0.01": "lr=0.1",
        "size = 50": "size = 700",
        "[1.0, 2.0, -1.0]": "[1.0, 2.0, -1.0, 5.0]",
        "X[:10], y[:10]": "X[:13], y[:13]",
    },
    6: {
        "[0, 30, 50, 70, 100, 120]": "[7, 60]",
        "len(flowers), 10,": "len(flowers), 2,",
        "range(150)": "range(5)",
        "rate=0.3": "rate=1",
        "units=5": "units=8",
    },
    "6b": {
        '"hannahana"': '"mississippi"',
        "[2, 0, 2, 3, 2]": "[1, 1, 0, 3, 2]",
        "len(letters), 2, 5": "len(letters), 3, 4",
    },
    7: {
        "loss, lr=0.1": "loss, lr=0.3",
        "[4, 4, 1]": "[2, 1]",
        "[4, 20]": "[4, 1]",
        "Value(3.0)\nh": "Value(0.0)\nh",
    },
    8: {
        "for _ in range(steps)": "for _ in range(2)",
        "range(60)": "range(8)",
        "hasty = network([8, 8]": "hasty = network([3, 2, 1]",
        "lr=3.0": "lr=0.003",
        "at_start = Circle(area=0.0)": "at_start = Circle(area=1.0)",
    },
    9: {
        "[128, 10]": "[3, 10]",
        "lr=0.002": "lr=0.01",
        "epochs=20": "epochs=2",
        "time.perf_counter() - start": "1",  # speeds differ from run to run
    },
    10: {
        "[0.5, -1, 2]": "[0.5, -1, 2, 1, 3]",
        "[[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]]": "np.eye(5)",
        "range(-2, 3)": "range(-4, 5)",
        "nn.Conv2d(1, 16,": "nn.Conv2d(1, 3,",
        "nn.Conv2d(16, 32,": "nn.Conv2d(3, 4,",
        "nn.Linear(32, 10)": "nn.Linear(4, 10)",
        "lr=0.005": "lr=0.02",
        "epochs=40": "epochs=2",
    },
    11: {
        "ResNet(64, 16,": "ResNet(64, 5,",
        "depth=16": "depth=3",
        "lr=0.002": "lr=0.01",
        "epochs=20": "epochs=2",
        "[1, 2, 4, 8, 16, 32]": "[1, 3]",
    },
    12: {
        "size=12)": "size=3)",
        "steps=50)": "steps=9)",
        "= [8, 50]": "= [4, 6, 9]",
        '("LSTM", nn.LSTM)': '("LSTM", nn.LSTM), ("open", open_lstm)',
        "epochs=40": "epochs=2",
        "embedding_dim=12, hidden_size=64": "embedding_dim=2, hidden_size=3",
        "SETTLE = 14": "SETTLE = 1",
        "epochs=20": "epochs=2",
    },
    13: {
        "width=24, heads=4, depth=2": "width=4, heads=1, depth=1",
        "epochs=15": "epochs=2",
        "[[3, -1], [1, 2], [-2, 4]]": "[[3], [1], [-2]]",
        "n_classes=10)": "n_classes=10, width=4, heads=2)",
        "adam, 40,": "adam, 1,",
        "in range(3)": "in range(1)",
    },
    14: {
        "nn.Conv2d(1, 8,": "nn.Conv2d(1, 2,",
        "nn.Conv2d(8, 16,": "nn.Conv2d(2, 3,",
        "epochs=15": "epochs=1",
        "[1, 3, 10], 4": "[2], 2",
        "[64, 64, 48, 32]": "[64, 5, 4]",
        "epochs=30, lr=0.05": "epochs=1, lr=0.1",
        "image = [1, 0, 0, 1]": "image = [1, 0, 0, 1, 1]",
        "epochs=60": "epochs=2",
    },
    15: {
        "[16, 16, 1]": "[5, 1]",
        "lr=0.3, steps=1000": "lr=3, steps=20",
        "hidden=24": "hidden=3",
        "steps=1000, lr=0.02": "steps=9, lr=0.1",
        "steps=1500": "steps=9",
        "[12, 12, 1]": "[4, 1]",
        "steps=400": "steps=4",
        "2.1, 8)": "2.1, 5)",
        "1.0, 9.0": "3.0, 1.0",
    },
}


@pytest.mark.slow
@pytest.mark.parametrize("number", CHANGES)
def test_a_changed_lesson_runs_and_each_cell_repeats_in_any_order(number):
    lesson = Lesson(number).edited(CHANGES[number]).run()
    first = {i: output.appearance() for i, output in lesson.outputs.items()}
    # Once backwards runs each cell after all the later ones. Twice, also after the earlier ones
    # have run in the wrong order.
    for i in [*reversed(first)] * 2:
        assert lesson.run([i]).outputs[i].appearance() == first[i], lesson.sources[i]
        if i + 1 in lesson.long_runs():  # this cell is the way to start afresh
            assert lesson.run([i + 1]).outputs[i + 1].appearance() == first[i + 1]


@pytest.mark.slow
@pytest.mark.parametrize("number", [9, 10, 12, 13, 15])
def test_a_stopped_cell_goes_on_when_it_is_run_again(number):
    lesson = Lesson(number).edited(CHANGES[number])
    cell = lesson.long_runs()[0]
    unstopped = lesson.run(range(cell + 1)).outputs[cell].appearance()
    lesson.run([cell - 1])
    name = "cosine" if number == 15 else "fit"
    real, work = lesson.variables[name], []

    def stop():
        work.append(1)
        if len(work) == 1:
            raise KeyboardInterrupt

    def fit(*arguments, callback=lambda history: None, **options):
        real(*arguments, callback=lambda history: (callback(history), stop()), **options)

    def cosine(step, steps):
        if step:
            stop()
        return real(step, steps)

    lesson.variables[name] = {"fit": fit, "cosine": cosine}[name]
    with pytest.raises(KeyboardInterrupt):
        lesson.run([cell])
    resumed = lesson.run([cell]).outputs[cell].appearance()
    assert len(work) == {10: 4, 15: 9}.get(number, 2)  # no epoch or step was done twice
    if name == "fit":
        assert resumed == unstopped
