"""The workloads in PyTorch, from its built-in layers."""

import torch
from torch import nn
from workloads import CLASSES, LEARNING_RATE, Curve

torch.set_default_dtype(torch.float64)


class LastOutput(nn.Module):
    def __init__(self, features, hidden):
        super().__init__()
        self.lstm = nn.LSTM(features, hidden, batch_first=True)
        self.head = nn.Linear(hidden, CLASSES)

    def forward(self, x):
        return self.head(self.lstm(x)[0][:, -1])


class MeanToken(nn.Module):
    def __init__(self, width, heads):
        super().__init__()
        self.block = nn.TransformerEncoderLayer(width, heads, 4 * width, 0.0, batch_first=True)
        self.head = nn.Linear(width, CLASSES)

    def forward(self, x):
        return self.head(self.block(x).mean(1))


def build(workload):
    return workload.model(nn, LastOutput, MeanToken)


def trainer(workload, weights, X, y):
    model = build(workload)
    model.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
    criterion = nn.MSELoss() if workload.is_regression else nn.CrossEntropyLoss()
    optimizer = torch.optim.SGD(model.parameters(), LEARNING_RATE)
    targets = torch.from_numpy(y[:, None] if workload.is_regression else y)
    data = list(zip(torch.from_numpy(X).split(workload.batch), targets.split(workload.batch)))

    def train(epochs, batches, variant):
        torch.set_num_threads({"PyTorch 1": 1, "PyTorch 2": 2}[variant])
        curve = Curve()
        for _ in range(epochs):
            seen = []
            for inputs, target in data[:batches]:
                optimizer.zero_grad()
                loss = criterion(model(inputs), target)
                loss.backward()
                optimizer.step()
                seen.append(loss.item())
            curve.append(sum(seen) / batches)
        return curve

    return train
