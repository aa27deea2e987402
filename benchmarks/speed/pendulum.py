"""Value and gradient of a 1,000-step simulation of a damped pendulum."""

import timeit
from functools import partial

import casadi
import jax
import numpy as np

from micrograd import Value, jit, ops

jax.config.update("jax_enable_x64", True)

STEPS, DT = 1000, 0.01
START = np.array([1.0, 0.0, 9.81, 0.1])  # angle, speed, gravity over length, damping


def advance(angle, speed, gravity, damping, sin):
    speed = speed - DT * (gravity * sin(angle) + damping * speed)
    return angle + DT * speed, speed


def simulate(p, sin):
    angle, speed = p[0], p[1]
    for _ in range(STEPS):
        angle, speed = advance(angle, speed, p[2], p[3], sin)
    return angle**2 + speed**2


def with_casadi():
    p = casadi.SX.sym("p", 4)
    miss = simulate(p, casadi.sin)
    return casadi.Function("f", [p], [miss, casadi.gradient(miss, p)])


def with_jax():
    def scanned(p):
        def body(state, _):
            return advance(*state, p[2], p[3], jax.numpy.sin), None

        (angle, speed), _ = jax.lax.scan(body, (p[0], p[1]), length=STEPS)
        return angle**2 + speed**2

    both = jax.jit(jax.value_and_grad(scanned))
    return lambda p: jax.block_until_ready(both(p))


def eager_and_compiled():
    """Two functions that each give the seconds of one call."""
    fast = partial(jit(lambda p: simulate(p, ops.sin)).value_and_grad, START)
    fast()
    calls = lambda: simulate([Value(x) for x in START], ops.sin).backward(), fast
    return [lambda call=call: timeit.timeit(call, "gc.enable()", number=10) / 10 for call in calls]


def seconds_per_call():
    contenders = {
        "micrograd": jit(lambda p: simulate(p, ops.sin)).value_and_grad,
        "CasADi SX": with_casadi(),
        "JAX": with_jax(),
    }
    answers = [np.append(*map(np.asarray, f(START))) for f in contenders.values()]
    np.testing.assert_allclose(answers[1:], [answers[0]] * 2, rtol=1e-9)
    calls = [partial(f, START) for f in contenders.values()]
    rounds = [[timeit.timeit(call, number=200) / 200 for call in calls] for _ in range(50)]
    return dict(zip(contenders, np.median(rounds, axis=0)))
