"""Dropout, alone and inside attention and the Transformer block."""

import random

import numpy as np
import pytest
from scipy import stats

from micrograd import Value, nn

numbers = np.vectorize(lambda v: v.data, otypes=[float])


@pytest.mark.parametrize("p", [0.1, 0.75])
def test_a_share_is_dropped_and_the_rest_keep_the_mean(p):
    x = [Value(2.0) for _ in range(2000)]
    y = nn.Dropout(p)(x)
    sum(y).backward()
    assert sorted(set(numbers(y))) == pytest.approx([0, 2 / (1 - p)])
    assert stats.binomtest(int((numbers(y) == 0).sum()), 2000, p).pvalue > 0.01
    assert [v.grad for v in x] == (numbers(y) / 2).tolist()


def test_each_call_draws_afresh_from_the_seed():
    def twice(seed):
        random.seed(seed)
        return [numbers(nn.Dropout()(np.ones((4, 8)))).tolist() for _ in range(2)]

    first, second = twice(1)
    assert first != second and twice(1) == [first, second]


def test_the_ends_and_evaluation_mode():
    x, before = [[Value(1.0), Value(-2.0)]], random.getstate()
    assert nn.Dropout(0)(x) == nn.Sequential(nn.Dropout(0.9)).eval()(x) == x
    assert random.getstate() == before
    assert not numbers(nn.Dropout(1)(x)).any()


@pytest.mark.parametrize("p", [-0.1, 1.1, np.nan, "0.5", None])
def test_p_is_a_probability(p):
    with pytest.raises(ValueError, match="probability from 0 to 1"):
        nn.Dropout(p)


def test_a_block_drops_in_attention_in_its_mlp_and_after_each_half():
    tokens, width, heads, hidden = 3, 4, 2, 5
    block = nn.TransformerEncoderLayer(width, heads, hidden, dropout=0.5)
    random.seed(1)
    block(np.ones((tokens, width)))
    twin = random.Random(1)
    for _ in range(tokens * (heads * tokens + hidden + 2 * width)):
        twin.random()
    assert random.getstate() == twin.getstate()


@pytest.mark.torch
@pytest.mark.parametrize("norm_first", [False, True])
def test_a_block_drops_what_pytorchs_drops(norm_first):
    import torch

    torch.manual_seed(0)
    theirs = torch.nn.TransformerEncoderLayer(4, 2, 4, 0.3, norm_first=norm_first).double()
    for p in theirs.parameters():
        torch.nn.init.normal_(p, std=0.8)
    ours = nn.TransformerEncoderLayer(4, 2, 4, 0.3, norm_first=norm_first)
    ours.load_state_dict(theirs.state_dict())
    x = torch.randn(2, 4, dtype=torch.float64)

    found = np.array([numbers(ours(x.numpy())) for _ in range(600)])
    expected = theirs(x[:, None].expand(2, 20_000, 4)).detach().numpy().swapaxes(0, 1)
    assert stats.ks_2samp(found.round(8), expected.round(8)).pvalue.min() > 0.001  # ties must tie
    np.testing.assert_allclose(numbers(ours.eval()(x.numpy())), theirs.eval()(x).detach())
