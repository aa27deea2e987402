"""Writes a pickle of fitted estimators and a History, with the answers that they then gave.

python tests/stored/write_estimators.py FILE, in a checkout of the release that the file stands for.
"""

import pickle
import random
import sys
from pathlib import Path

import numpy as np

from micrograd import fit, losses, nn, optim
from micrograd.estimators import Classifier, Regressor

X = np.random.default_rng(0).normal(size=(30, 2)) * [1000, 0.01] + [5000, -3]
KINDS = np.where(X[:, 0] > 5000, "high", "low")
AMOUNTS = X @ [[1, 0.001], [1e5, 2]]
ROWS, CLASSES = [[0.5, -1.0], [1.0, 2.0], [-0.3, 0.1]], [0, 1, 1]


def train(model, optimizer, history=None):
    options = {"validation": (ROWS, CLASSES), "metrics": [losses.accuracy], "patience": 5}
    options |= {"epochs": 3, "batch_size": 2, "progress": False, "history": history}
    return fit(model, ROWS, CLASSES, losses.cross_entropy, optimizer, **options)


if __name__ == "__main__":
    random.seed(0)
    classifier = Classifier((3,), random_state=0).fit(X, KINDS)
    regressor = Regressor((3,), random_state=0).fit(X, AMOUNTS)
    model = nn.MLP(2, [2, 2], "tanh").eval()
    optimizer = optim.Adam(model.parameters(), 0.1)
    run = model, optimizer, train(model, optimizer)
    stored = {
        "X": X.tolist(),
        "classifier": (classifier, classifier.predict_proba(X).tolist()),
        "regressor": (regressor, regressor.predict(X).tolist()),
        "run": run,
        "carried on": vars(train(*pickle.loads(pickle.dumps(run)))),
    }
    Path(sys.argv[1]).write_bytes(pickle.dumps(stored))
