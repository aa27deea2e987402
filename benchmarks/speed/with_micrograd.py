"""The workloads in micrograd, trained through the public `fit`."""

from workloads import CLASSES, LEARNING_RATE

from micrograd import fit, losses, nn, optim


class LastOutput(nn.Module):
    def __init__(self, features, hidden):
        self.lstm, self.head = nn.LSTM(features, hidden), nn.Linear(hidden, CLASSES)

    def __call__(self, x):
        return self.head(self.lstm(x)[0][-1])


class MeanToken(nn.Module):
    def __init__(self, width, heads):
        self.block = nn.TransformerEncoderLayer(width, heads, 4 * width)
        self.head = nn.Linear(width, CLASSES)

    def __call__(self, x):
        return self.head([sum(feature) / len(x) for feature in zip(*self.block(x))])


def build(workload):
    return workload.model(nn, LastOutput, MeanToken)


def trainer(workload, weights, X, y):
    model = build(workload)
    model.load_state_dict(weights)
    loss = losses.mse if workload.is_regression else losses.cross_entropy
    optimizer = optim.SGD(model.parameters(), LEARNING_RATE)

    def train(epochs, batches):
        rows = batches * workload.batch
        history = fit(
            model, X[:rows], y[:rows], loss, optimizer, epochs, workload.batch,
            shuffle=False, progress=False, compiled=True,
        )  # fmt: skip
        return history.loss[-1]

    return train
