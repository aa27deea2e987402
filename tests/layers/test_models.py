"""The reference architectures: what each promises, and that compiling changes nothing."""

import copy
import random

import numpy as np
import pandas as pd
import pytest

from micrograd import Value, argmax, fit, jit, losses, models, nn, optim, predict
from micrograd.models.seq2seq import likeliest
from micrograd.models.tokens import END, PAD

rng = np.random.default_rng(0)
CLASSES = [0, 2, 1, 1, 0]
TOKENS = np.array([[2, 3, END], [4, END, PAD], [END, PAD, PAD], [3, 3, END], [2, END, PAD]])


class Reader(nn.Module):
    """Classifies a sequence from all of a recurrent layer's outputs."""

    def __init__(self, recurrent, n_outputs):
        self.recurrent = recurrent
        self.head = nn.Sequential(nn.Flatten(), nn.Linear(n_outputs, 3))

    def __call__(self, x):
        return self.head(self.recurrent(x)[0])


def classifier(make, *shape):
    return make, rng.random((5, *shape)), CLASSES, losses.cross_entropy


def cnn(conv, first_pool, second_pool, n_features):
    return nn.Sequential(
        conv(1, 2, 3, padding=1), nn.ReLU(), first_pool(2),
        conv(2, 2, 2, padding=1), nn.Tanh(), second_pool(2, 2, 1),
        nn.Flatten(), nn.Linear(n_features, 3),
    )  # fmt: skip


ARCHITECTURES = {
    "cnn1d": classifier(lambda: cnn(nn.Conv1d, nn.MaxPool1d, nn.AvgPool1d, 4), 1, 5),
    "cnn2d": classifier(lambda: cnn(nn.Conv2d, nn.MaxPool2d, nn.AvgPool2d, 8), 1, 4, 4),
    "resnet": classifier(lambda: models.ResNet(4, 3, 3, depth=3), 4),
    "plain": classifier(lambda: models.ResNet(4, 3, 3, depth=3, residual=False), 4),
    "transfer": classifier(lambda: nn.Sequential(nn.Linear(4, 3).freeze(), nn.Linear(3, 3)), 4),
    "rnn": classifier(lambda: Reader(nn.RNN(2, 3, 2), 12), 4, 2),
    "lstm": classifier(lambda: Reader(nn.LSTM(2, 3), 12), 4, 2),
    "gru": classifier(lambda: Reader(nn.GRU(1, 2, bidirectional=True), 16), 4, 1),
    "vit": classifier(lambda: models.VisionTransformer(4, 2, 3, width=4, heads=2), 1, 4, 4),
    "dbn": classifier(lambda: models.DeepBeliefNetwork([4, 3, 2], 3), 4),
    "seq2seq": (
        lambda: models.Seq2Seq(5, 2, 3),
        [(row[:2], row) for row in TOKENS],
        TOKENS,
        models.masked_cross_entropy,
    ),
    "transformer": (
        lambda: models.CharTransformer(5, 3, width=4, heads=2, depth=2),
        np.roll(TOKENS, 1, axis=1),
        TOKENS,
        models.masked_cross_entropy,
    ),
}


def weights(model):
    return np.array([p.data for p in model.parameters()])


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_every_architecture_learns_the_same_eager_and_compiled(name):
    make, X, y, loss = ARCHITECTURES[name]
    eager = make()
    compiled = copy.deepcopy(eager)

    def train(model, compiled):
        optimizer = optim.SGD(model.parameters(), lr=0.05, momentum=0.5)
        options = {"epochs": 3, "batch_size": 3, "progress": False, "compiled": compiled}
        return fit(model, X, y, loss, optimizer, **options).loss

    def total_loss():
        return sum(loss(eager(x), target).data for x, target in zip(X, y))

    before, curve = total_loss(), train(eager, False)
    assert total_loss() < before
    np.testing.assert_allclose(train(compiled, True), curve, rtol=0, atol=1e-9)
    np.testing.assert_allclose(weights(compiled), weights(eager), rtol=0, atol=1e-9)
    np.testing.assert_allclose(predict(eager, X, compiled=True), predict(eager, X), atol=1e-9)


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_every_architecture_moves_through_its_state_dict(name):
    first, second = ARCHITECTURES[name][0](), ARCHITECTURES[name][0]()
    second.load_state_dict(first.state_dict())
    assert weights(second).tolist() == weights(first).tolist()


def test_pretraining_is_the_same_eager_and_compiled():
    eager, X = models.DeepBeliefNetwork([4, 3, 1], 2), np.eye(4)
    compiled, before = copy.deepcopy(eager), weights(eager.rbms)
    eager.pretrain(X, epochs=3, batch_size=3)
    compiled.pretrain(X, epochs=3, batch_size=3, compiled=True)
    assert (weights(eager.rbms) != before).mean() > 0.8
    np.testing.assert_allclose(weights(compiled), weights(eager), rtol=0, atol=1e-9)


def test_pretraining_learns_to_reconstruct_two_patterns():
    dbn, patterns = models.DeepBeliefNetwork([4, 3], 2), np.array([[1, 1, 0, 0], [0, 0, 1, 1]])
    dbn.pretrain(np.tile(patterns, (8, 1)), epochs=40, batch_size=4)
    assert abs(predict(dbn.reconstruct, patterns) - patterns).max() < 0.2
    with pytest.raises(ValueError, match="from 0 to 1, got 0 to 16"):
        dbn.pretrain(16 * patterns)


def test_the_resnet_and_its_plain_twin_start_alike():
    resnet = models.ResNet(2, 3, 1, depth=2)
    random.seed(0)
    plain = models.ResNet(2, 3, 1, depth=2, residual=False)
    assert weights(plain).tolist() == weights(resnet).tolist()
    assert plain([1, 2])[0].data != resnet([1, 2])[0].data


def test_the_masked_loss_ignores_padding():
    logits = [[Value(random.random()) for _ in range(3)] for _ in range(3)]
    loss = models.masked_cross_entropy(logits, [2, END, PAD])
    loss.backward()
    expected = (losses.cross_entropy(logits[0], 2) + losses.cross_entropy(logits[1], END)) / 2
    assert loss.data == pytest.approx(expected.data)
    assert not any(v.grad for v in logits[2])
    assert models.masked_cross_entropy(logits, [PAD] * 3).data == 0


def test_the_encoder_ignores_padding():
    model = models.Seq2Seq(5, 2, 3)
    assert [v.data for v in model.encode([2, 3, PAD])] == [v.data for v in model.encode([2, 3])]


def test_greedy_decoding_takes_the_likeliest_token_at_each_step():
    model = models.Seq2Seq(7, 3, 4)
    for p in model.parameters():
        p.data *= 4  # so that the choice varies from step to step
    sources = [[2, 3, 6], [5, PAD, PAD]]
    decoded = predict(lambda source: model.translate(source, 5), sources)
    assert len(np.unique(decoded)) > 1
    for source, tokens in zip(sources, decoded):
        assert [argmax(logits) for logits in model((source, tokens))] == tokens.tolist()
    assert (predict(lambda s: model.translate(s, 5), sources, compiled=True) == decoded).all()
    assert likeliest([Value(1), Value(2), Value(2)]).data == 1
    assert np.isnan(likeliest([Value(1), Value(np.nan), Value(2)]).data)


def test_the_language_model_is_causal():
    model = models.CharTransformer(5, 3, width=4, heads=2, depth=2)
    first, second = predict(model, [[END, 2, 3], [END, 2, 4]])
    assert (first[:2] == second[:2]).all() and (first[2] != second[2]).all()
    with pytest.raises(ValueError, match="from 1 to 3 tokens, got 4"):
        model([END] * 4)


def test_sampling_skips_padding_and_stops_at_the_end_or_the_limit():
    model = models.CharTransformer(4, 3, width=2, heads=1)
    model.head.load_state_dict({"weight": np.zeros((4, 2)), "bias": [99, 0, 0, 50]})
    assert model.sample() == [3, 3, 3]
    model.head.bias[END].data = 99.0
    assert model.sample() == []


def test_sampling_continues_a_prefix_in_evaluation_mode():
    model = models.CharTransformer(5, 4, width=4, heads=2)
    model.head.bias[END].data = -99.0
    expected = [4, 2]
    while len(expected) < 4:
        expected.append(END + argmax(model([END, *expected])[-1][END:]))
    model.blocks[0].dropout = model.blocks[0].self_attn.dropout = 0.9
    assert [model.sample(1e-6, np.array([4, 2])) for _ in range(9)] == [expected] * 9
    assert model.training and model.blocks[0].self_attn.training


@pytest.mark.parametrize("prefix", [[PAD], [END], [5], [2.5], "ab", [2] * 4])
def test_a_prefix_must_be_tokens_that_fit(prefix):
    with pytest.raises(ValueError, match="at most 3 tokens, each a number from 2 to 4"):
        models.CharTransformer(5, 3).sample(prefix=prefix)


@pytest.mark.torch
@pytest.mark.parametrize("ignored", [-100, 0, 2])
def test_ignore_index_is_pytorchs(ignored):
    import torch

    logits, targets = rng.normal(size=(4, 3)), [0, ignored, 2, 1]
    logits[1, 0] = -np.inf  # an infinite loss, at a step that does not count
    tensor = torch.tensor(logits, requires_grad=True)
    expected = torch.nn.functional.cross_entropy(
        tensor, torch.tensor(targets), ignore_index=ignored
    )
    expected.backward()
    values = np.vectorize(Value)(logits)
    loss = models.masked_cross_entropy(values, targets, ignore_index=ignored)
    loss.backward()
    assert loss.data == pytest.approx(expected.item())
    np.testing.assert_allclose([[v.grad for v in row] for row in values], tensor.grad, atol=1e-12)


def test_an_ignored_index_need_not_be_a_class():
    loss = jit(lambda targets: models.masked_cross_entropy([[0, 0]] * 2, targets, -100))
    assert [loss([0, -100]), loss([-100, -100])] == pytest.approx([np.log(2), 0])
    with pytest.raises(ValueError, match="class -1"):
        loss([0, -1])


def test_the_seed_alone_fixes_pretraining():
    start = models.DeepBeliefNetwork([4, 3], 2)

    def pretrained(seed):
        dbn = copy.deepcopy(start)
        random.random()
        before = random.getstate()
        dbn.pretrain(np.eye(4), epochs=2, seed=seed)
        assert random.getstate() == before
        return weights(dbn).tolist()

    assert pretrained(1) == pretrained(np.int64(1)) != pretrained(2)


def test_pretraining_remembers_the_columns():
    dbn, table = models.DeepBeliefNetwork([3, 2], 2), pd.DataFrame(np.eye(3), columns=list("abc"))
    dbn.pretrain(table, epochs=1)
    assert (predict(dbn, table[list("cab")]) == predict(dbn, table)).all()
