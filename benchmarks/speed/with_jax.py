"""The workloads in JAX: the whole step under `jit`, or a whole epoch under `scan`."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from workloads import LEARNING_RATE, Curve

jax.config.update("jax_enable_x64", True)


def linear(p, name, x):
    return x @ p[f"{name}.weight"] + p[f"{name}.bias"]


def mlp(sizes, p, x):
    for i in range(len(sizes) - 1):
        x = linear(p, 2 * i, jax.nn.relu(x) if i else x)
    return x


def cnn(sizes, p, x):
    x = x.transpose(0, 2, 1)  # channels last, as Flax has them
    for i in (0, 2, 4):
        x = jax.lax.conv_general_dilated(
            x, p[f"{i}.weight"], (2,), [(1, 1)], dimension_numbers=("NWC", "WIO", "NWC")
        )
        x = jax.nn.relu(x + p[f"{i}.bias"])
    return linear(p, 7, x.transpose(0, 2, 1).reshape(len(x), -1))


def lstm(sizes, p, x):
    def cell(state, from_input):
        h, c = state
        i, f, g, o = jnp.split(from_input + h @ p["lstm.weight_hh_l0"] + p["lstm.bias_hh_l0"], 4, 1)
        c = jax.nn.sigmoid(f) * c + jax.nn.sigmoid(i) * jnp.tanh(g)
        return (jax.nn.sigmoid(o) * jnp.tanh(c), c), None

    zeros = jnp.zeros((len(x), sizes[2]))
    from_inputs = x.transpose(1, 0, 2) @ p["lstm.weight_ih_l0"] + p["lstm.bias_ih_l0"]
    (h, _), _ = jax.lax.scan(cell, (zeros, zeros), from_inputs)
    return linear(p, "head", h)


def transformer(sizes, p, x):
    tokens, width, heads = sizes

    def norm(name, x):
        x = (x - x.mean(-1, keepdims=True)) * jax.lax.rsqrt(x.var(-1, keepdims=True) + 1e-5)
        return x * p[f"block.{name}.weight"] + p[f"block.{name}.bias"]

    projected = x @ p["block.self_attn.in_proj_weight"] + p["block.self_attn.in_proj_bias"]
    q, k, v = (part.reshape(len(x), tokens, heads, -1) for part in jnp.split(projected, 3, -1))
    shares = jax.nn.softmax(jnp.einsum("bqhd,bkhd->bhqk", q, k) / np.sqrt(width // heads))
    mixed = jnp.einsum("bhqk,bkhd->bqhd", shares, v).reshape(x.shape)
    x = norm("norm1", x + linear(p, "block.self_attn.out_proj", mixed))
    x = norm("norm2", x + linear(p, "block.linear2", jax.nn.relu(linear(p, "block.linear1", x))))
    return linear(p, "head", x.mean(1))


def trainer(workload, weights, X, y):
    model = partial(globals()[workload.kind], workload.sizes)
    params = {name: jnp.asarray(array.T) for name, array in weights.items()}

    def loss(p, inputs, target):
        out = model(p, inputs)
        if workload.is_regression:
            return jnp.mean((out[:, 0] - target) ** 2)
        return -jnp.take_along_axis(jax.nn.log_softmax(out), target[:, None], 1).mean()

    @partial(jax.jit, donate_argnums=0)
    def step(p, batch):
        value, gradients = jax.value_and_grad(loss)(p, *batch)
        return jax.tree.map(lambda w, g: w - LEARNING_RATE * g, p, gradients), value

    epoch = jax.jit(partial(jax.lax.scan, step))
    stacked = [a.reshape(workload.batches, workload.batch, *a.shape[1:]) for a in (X, y)]
    whole, apart = jax.device_put((tuple(stacked), list(zip(*stacked))))

    def train(epochs, batches, variant):
        nonlocal params
        scan, curve = variant == "JAX scan", Curve()
        part = jax.tree.map(lambda a: a[:batches], whole) if scan else apart[:batches]
        for _ in range(epochs):
            if scan:
                params, seen = epoch(params, part)
            else:
                seen = []
                for batch in part:
                    params, value = step(params, batch)
                    seen.append(value)
            jax.block_until_ready(params)
            curve.append(np.nan)  # fetching every epoch's losses would slow JAX down
        curve[-1] = float(np.mean(seen))
        return curve

    return train
