"""Estimators and Histories pickled by 0.2.0 open, and give their old answers."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from write_estimators import train

from micrograd import predict

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


@pytest.fixture
def stored():
    return pickle.loads(Path(__file__).with_name("estimators-0.2.0.pickle").read_bytes())


def test_estimators_predict_as_they_did_and_after_another_pickle(stored):
    X = np.array(stored["X"])
    for opened in stored, pickle.loads(pickle.dumps(stored)):
        classifier, chances = opened["classifier"]
        np.testing.assert_allclose(classifier.predict_proba(X), chances, rtol=1e-9)
        assert set(classifier.predict(X)) == {"high", "low"}
        assert len(classifier.history_.loss) == 100
        regressor, amounts = opened["regressor"]
        np.testing.assert_allclose(regressor.predict(X), amounts, rtol=1e-9)
        np.testing.assert_allclose(predict(regressor.model_, X), amounts, rtol=1e-9)


def test_a_run_carries_on_as_it_would_have(stored):
    history, expected = train(*stored["run"]), stored["carried on"]
    assert history.val_loss == pytest.approx(expected["val_loss"])
    assert history.metrics == expected["metrics"]
    assert not stored["run"][0].training
