"""The workloads in micrograd, trained through the public `fit`."""

from workloads import CLASSES, LEARNING_RATE, cnn_output_length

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
    sizes = workload.sizes
    if workload.kind == "mlp":
        layers = [part for a, b in zip(sizes, sizes[1:]) for part in (nn.Linear(a, b), nn.ReLU())]
        return nn.Sequential(*layers[:-1])
    if workload.kind == "cnn":
        length, c = sizes
        convs = [nn.Conv1d(cin, c, kernel, 2, 1) for cin, kernel in ((1, 5), (c, 3), (c, 3))]
        layers = [part for conv in convs for part in (conv, nn.ReLU())]
        head = nn.Linear(c * cnn_output_length(length), CLASSES)
        return nn.Sequential(*layers, nn.Flatten(), head)
    return (LastOutput if workload.kind == "lstm" else MeanToken)(*sizes[1:])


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
