// The presets. Links and saved work refer to them by id.
import type { Draft } from "./page/work.ts";

export interface Example {
  id: string;
  title: string;
  /** HTML that says what to look for. */
  note: string;
  draft: Draft;
}
export type Examples = [Example, ...Example[]];

export const GRAPH_EXAMPLES: Examples = [
  {
    id: "neuron",
    title: "One neuron",
    note: "Press <b>Next</b> to compute <code>y</code>, and then to carry its gradient back. At the end, drag <code>w</code> up to 3: tanh flattens out, and the gradients behind it fade.",
    draft: {
      code: `from micrograd import Value, backprop

x = Value(1.5, label="x")
w = Value(0.5, label="w")
b = Value(-1.0, label="b")

z = w * x + b
y = z.tanh()

backprop(y)
print(f"y = {y:.4f}")
`,
    },
  },
  {
    id: "paths",
    title: "Two paths add up",
    note: "<code>a</code> reaches <code>y</code> in two ways, so its gradient is a sum. Tick <b>Quiz</b> to work each step out yourself. Can you set <code>b</code> so that the two paths cancel?",
    draft: {
      code: `from micrograd import Value, backprop

a = Value(2.0, label="a")
b = Value(-3.0, label="b")

product = a * b
y = product + a

print(backprop(y, names=globals()))
`,
    },
  },
  {
    id: "update",
    title: "One step downhill",
    note: "After the backward pass, the weight moves against its gradient, and the loss is computed again. Raise <b>Update</b> to 0.3, and the step overshoots.",
    draft: {
      lr: 0.1,
      code: `from micrograd import Value, backprop

w = Value(1.0, label="w")

guess = w * 2
loss = (guess - 5) ** 2

backprop(loss)
`,
    },
  },
  {
    id: "relu",
    title: "A dead ReLU",
    note: "No gradient reaches this weight, so it could never learn: ReLU is flat below zero. Go to the last step, and drag <code>b</code> up until it wakes.",
    draft: {
      code: `from micrograd import Value, backprop

x = Value(1.0, label="x")
w = Value(0.5, label="w")
b = Value(-1.5, label="b")

z = w * x + b
y = z.relu()

backprop(y)
`,
    },
  },
  {
    id: "mistake",
    title: "A classic mistake",
    note: "This pass writes <code>=</code> where it needs <code>+=</code>. Find the step that loses a gradient, and then try the others under <b>Mistake</b>.",
    draft: {
      mistake: "overwrite",
      code: `from micrograd import Value, backprop

a = Value(-2.0, label="a")
b = Value(3.0, label="b")

h = a * b
s = h + a
y = h * s

backprop(y)
`,
    },
  },
  {
    id: "forward",
    title: "Forward mode",
    note: "The chain rule also runs forwards, from one input. That gives one derivative for each pass, where backpropagation gives them all.",
    draft: {
      code: `from micrograd import Value, forward_mode

x = Value(2.0, label="x")
k = Value(0.5, label="k")

wave = (k * x).sin()
y = x * wave

steps = forward_mode(y, x)
print(f"dy/dx = {steps.slope(y):.4f}")
`,
    },
  },
  {
    id: "network",
    title: "A small network",
    note: "With <code>model=</code>, each neuron folds into one box. Click a neuron to see the gradients of its weights.",
    draft: {
      code: `from micrograd import Value, backprop, nn

model = nn.MLP(2, [3, 1], "tanh")

x1 = Value(1.0, label="x1")
x2 = Value(-0.5, label="x2")
loss = (model([x1, x2]) - 1) ** 2

backprop(loss, model=model, fold="neurons")
`,
    },
  },
];

/** It runs on the finished engine, before the stages take it apart. */
export const BUILD_GOAL: Example = {
  id: "goal",
  title: "Where you are going",
  note: "<p>In eight stages you will write an engine of about fifty lines, from an empty class to one that trains a network. Here is a finished one at work.</p><p>In each stage, replace every <code>pass</code> and press <b>Run</b>. The report says what is wrong or not written yet. Once the stage works, you see your own graph.</p>",
  draft: {
    code: `if check(require=["backward", "**", "tanh"]):
    w, x = Value(0.5), Value(2.0)
    y = (w * x).tanh()
    display(backprop(y, names=globals()))
`,
  },
};

const mlp = (layers: string, activation: string, rest = "") => `from micrograd import nn

# n_outputs suits the data.
model = nn.MLP(
    2,
    [${layers}, n_outputs],
    activation="${activation}",
)
${rest}`;

export const TRAIN_EXAMPLES: Examples = [
  {
    id: "moons",
    title: "Two moons",
    note: "Press <b>Play</b>. Each neuron of the first layer draws one straight edge, and the next layer bends them together. Then <b>click a point</b> to step through its backward pass.",
    draft: { code: mlp("4, 3", "tanh") },
  },
  {
    id: "spiral",
    title: "A spiral",
    note: "This needs more neurons and more steps. Add noise, and watch the held-out loss turn upwards while the training loss still falls.",
    draft: { code: mlp("16, 16", "tanh"), shape: "spiral", noise: 0.05, rate: 0.01 },
  },
  {
    id: "three",
    title: "Three classes",
    note: "There is one output for each class, and the largest wins. ReLU makes the borders out of straight pieces.",
    draft: { code: mlp("8", "relu"), shape: "three" },
  },
  {
    id: "features",
    title: "Your own features",
    note: "With the squares as inputs, one neuron with no activation can draw a circle. Which feature would solve XOR?",
    draft: {
      shape: "circles",
      code: `from micrograd import nn


class Model(nn.Module):
    def __init__(self):
        self.layer = nn.Linear(4, n_outputs)

    def __call__(self, x):
        a, b = x
        return self.layer([a, b, a * a, b * b])


model = Model()
`,
    },
  },
  {
    id: "own",
    title: "Your own data and loss",
    note: "If the code has <code>X</code> and <code>y</code>, they are the data. If it has <code>loss</code>, that is what training lowers.",
    draft: {
      code: `import math
from random import uniform

from micrograd import losses, nn

X = [
    [uniform(-2, 2), uniform(-2, 2)]
    for _ in range(200)
]
y = [
    1 if b > math.sin(2 * a) else -1
    for a, b in X
]

model = nn.MLP(2, [6, 1], activation="tanh")
loss = losses.hinge
`,
    },
  },
  {
    id: "linear",
    title: "Fails: no activation",
    note: 'However many layers there are, sums of sums draw a straight line. Change <code>"linear"</code> to <code>"tanh"</code>, and run it again.',
    draft: { code: mlp("4, 3", "linear"), shape: "circles" },
  },
  {
    id: "dead",
    title: "Fails: dead ReLUs",
    note: "These biases start so low that every hidden neuron gives 0, so nothing learns. Click a point to see where its gradient stops. Then start the biases at 0.",
    draft: {
      shape: "xor",
      code: mlp("6", "relu", "\nfor neuron in model.layers[0].neurons:\n    neuron.b.data = -5.0\n"),
    },
  },
  {
    id: "rate",
    title: "Fails: too large a rate",
    note: "Each step leaps across the valley, and the loss never settles. Lower the rate to 0.3, and reset.",
    draft: { code: mlp("4, 3", "tanh"), optimizer: "sgd", rate: 10, batch: 10 },
  },
];

const TRAIN_DEFAULTS = { shape: "moons", noise: 0.15, optimizer: "adam", rate: 0.03, batch: 0, added: [] };

export const trainSettings = (draft: Draft) => ({ ...TRAIN_DEFAULTS, ...draft });

export function trainRequest(draft: Draft) {
  const { code, shape, noise, optimizer, rate, batch, added } = trainSettings(draft);
  return { code, shape, noise, controls: { optimizer, rate, batch, added } };
}
