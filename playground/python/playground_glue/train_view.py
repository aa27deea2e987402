"""The Train view: start a model, advance it, look inside one example, and export the run."""

import math
from typing import Any

from micrograd import DivergenceError, Value, backprop, no_grad
from micrograd.training.data import Examples
from playground_glue.datasets import Point
from playground_glue.running import Advice, describe
from playground_glue.session import Session
from playground_glue.showing import picture

FRAME = 0.1  # seconds of training between two pictures, at most

_sessions: list[Session] = []  # the current one, if there is one


def _session() -> Session:
    if not _sessions:
        raise Advice("There is no model yet. Press Run.")
    return _sessions[0]


def start(
    code: str, shape: str, noise: float, controls: dict[str, Any], seconds: float | None = None
) -> dict[str, object]:
    _sessions.clear()
    _sessions.append(Session(code, shape, noise, seconds))
    return advance(controls, 0)


def advance(controls: dict[str, Any], steps: int) -> dict[str, object]:
    session, error = _session(), None
    session.adjust(**controls)
    try:
        session.train(steps, FRAME)
    except DivergenceError as caught:  # the picture of a run that blew up is worth seeing
        error = describe(caught)
    data, held_out = session.data, session.held_out
    with session.modes.evaluation():
        maps = session.maps.draw()
    return {
        **maps,
        "steps": session.steps,
        "epochs": session.epochs,
        "parameters": len(session.optimizer.params),
        "square": data.square,
        "labels": data.labels,
        "ownData": session.own_data,
        "training": _scored(session, session.training, data.training),
        "heldOut": None if held_out is None else _scored(session, held_out, data.held_out),
        "error": error,
    }


def _scored(session: Session, examples: Examples, points: list[Point]) -> dict[str, object]:
    loss, accuracy = session.measure(examples, points)
    return {"points": points, "loss": loss if math.isfinite(loss) else None, "accuracy": accuracy}


def inspect(index: int | None, rate: float) -> dict[str, object]:
    """The backward pass for one point, counting the held-out ones last; by default the worst."""
    session = _session()
    points = session.data.training + session.data.held_out

    def loss_of(i: int) -> Value:
        x = [Value(points[i][k], label=f"x{k + 1}", requires_grad=False) for k in range(2)]
        loss: Value = session.loss(session.model(x), session.target(points[i]))
        return loss

    with session.modes.evaluation():
        if index is None:
            with no_grad():
                rows = range(len(session.data.training))
                index = max(rows, key=lambda i: loss_of(i).data)
        loss = loss_of(index)
    steps = backprop(loss, lr=rate, model=session.model, names={"loss": loss})
    return {"index": index, "loss": f"{loss.data:.4g}", "picture": picture(steps)}


def export() -> str:
    return str(_session().recipe)
