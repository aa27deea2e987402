// The presets of Graph and Build. Links and saved work refer to them by id.
import type { Draft } from "./page/work.ts";

export interface Example {
  id: string;
  title: string;
  /** HTML that says what to look for. */
  note: string;
  /** HTML that follows the note, but not in a teacher's exercise. */
  answer?: string;
  draft: Draft;
  /** The build checks that the other presets of Graph run without that download. */
  needsNumPy?: boolean;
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
  {
    id: "matrices",
    title: "Matrices: dW = Xᵀ dZ",
    note: "The same chain rule, a whole matrix at a time. Step to <code>dW</code>, and click one of its cells to see the sum behind it.",
    needsNumPy: true,
    draft: {
      code: `import numpy as np
from micrograd import backprop, to_values

# Each row of X is one example.
X = to_values(
    [[1, 2, 0], [0, -1, 1], [2, 1, -1]],
    requires_grad=False,
)
W = to_values(
    [[0.5, -0.5], [0.1, 0.3], [-0.4, 0.2]]
)
b = to_values([0.1, -0.1])
targets = np.array(
    [[1, -1], [-1, 1], [1, 1]]
)

Z = X @ W + b
H = np.tanh(Z)
loss = np.mean((H - targets) ** 2)

backprop(loss, fold="matrices", names=globals())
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
    code: `if check(8):
    w, x = Value(0.5), Value(2.0)
    y = (w * x).tanh()
    display(backprop(y, names=globals()))
`,
  },
};
