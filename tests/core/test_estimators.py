"""The estimators, against scikit-learn's own checks and its scaled MLP."""

import pickle
import random

import numpy as np
import pytest
from sklearn import datasets
from sklearn.compose import TransformedTargetRegressor
from sklearn.model_selection import KFold, cross_val_score
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from micrograd import load, nn, predict, save
from micrograd.estimators import Classifier, Regressor
from micrograd.training import loop


@pytest.mark.slow
@parametrize_with_checks([Classifier(), Regressor()])
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_a_raw_table_with_text_labels():
    wine = datasets.load_wine(as_frame=True)
    labels, before = wine.target.map(dict(enumerate(["x", "y", "z"]))), random.getstate()
    model = Classifier(random_state=0).fit(wine.data[::2], labels[::2])
    assert np.mean(model.predict(wine.data[1::2]) == labels[1::2]) > 0.95
    assert random.getstate() == before


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("name", ["wine", "breast_cancer", "diabetes"])
def test_defaults_match_the_scaled_mlp_on_raw_tables(name):
    if name == "diabetes":
        X, y = datasets.load_diabetes(return_X_y=True, scaled=False)
        network = TransformedTargetRegressor(
            MLPRegressor(random_state=0), transformer=StandardScaler()
        )
        ours = Regressor(random_state=0)
    else:
        X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
        network, ours = MLPClassifier(random_state=0), Classifier(random_state=0)
    folds = KFold(5, shuffle=True, random_state=0)
    theirs = make_pipeline(StandardScaler(), network)
    our_score, their_score = (cross_val_score(m, X, y, cv=folds).mean() for m in (ours, theirs))
    assert our_score >= their_score - 1e-9


@pytest.mark.parametrize("rows, power, least", [(10, 1, 0.98), (20, 2, 0.9)])
def test_a_small_table_is_still_learnt(rows, power, least):
    X = np.linspace(-3, 3, rows)[:, None]
    assert Regressor(random_state=0).fit(X, X[:, 0] ** power).score(X, X[:, 0] ** power) > least


def test_the_model_gives_the_estimators_answers_on_raw_rows_and_after_saving(tmp_path):
    wine = datasets.load_wine(as_frame=True)
    X = wine.data.assign(batch=1.7e18)
    classifier = Classifier((4,), random_state=0).fit(X, wine.target)
    save(classifier.model_, tmp_path / "wine.safetensors")
    load(network := nn.MLP(14, [4, 3]), tmp_path / "wine.safetensors")
    chosen = predict(network, X.iloc[:, ::-1]).argmax(axis=1)
    assert (chosen == classifier.predict(X)).all() and np.mean(chosen == wine.target) > 0.97


@pytest.mark.parametrize("target", [1e-6, 0.0, -3e9])
def test_a_constant_target_is_predicted_exactly(target):
    X = np.linspace(0, 1, 20)[:, None]
    regressor = Regressor(max_iter=2).fit(X, np.full(20, target))
    assert regressor.predict(3 * X) == pytest.approx(target, rel=1e-12, abs=0)


@pytest.mark.parametrize("kind", [Classifier, Regressor])
def test_ctrl_c_in_a_second_fit_leaves_the_first_whole(kind, monkeypatch):
    def interrupt(*arguments, **options):
        raise KeyboardInterrupt

    X, y = np.arange(8.0).reshape(4, 2), np.array([0, 0, 1, 1])
    estimator = kind(max_iter=2).fit(X, y)
    before = estimator.predict(X)
    monkeypatch.setattr(loop, "fit", interrupt)
    with pytest.raises(KeyboardInterrupt):
        estimator.fit(X[:, :1], 1000 * y + 5)
    assert (estimator.predict(X) == before).all()


@pytest.mark.parametrize("start, gap", [(1.7e18, 1000), (-1e16, 2), (1.7e9, 1e-3), (1e3, 1)])
def test_a_column_far_from_zero_is_learnt_and_hides_no_other(start, gap):
    rows, other = np.arange(200), np.random.default_rng(0).normal(size=200)
    X = np.column_stack([start + gap * rows, other])
    for y in rows > 100, other > 0:
        classifier = pickle.loads(pickle.dumps(Classifier((4,), random_state=0).fit(X, y)))
        assert classifier.score(X, y) > 0.97
        assert (predict(classifier.model_, X).argmax(axis=1) == classifier.predict(X)).all()
    predicted = Regressor((4,), random_state=0).fit(X, X[:, 0]).predict(X)
    assert np.median(abs(predicted - X[:, 0])) < 10 * gap
