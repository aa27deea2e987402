// The Train view's presets. Links and saved work refer to them by id.
import type { Examples } from "../examples.ts";

const mlp = (layers: string, activation: string, rest = "") => `from micrograd import nn

# Both sizes follow the data.
model = nn.MLP(
    n_inputs,
    [${layers}, n_outputs],
    activation="${activation}",
)
${rest}`;

/** Made-up flats, as a spreadsheet would save them. */
function flats() {
  let state = 1;
  const random = () => {
    state = (state * 48271) % 2147483647;
    return state / 2147483647;
  };
  const rows = Array.from({ length: 160 }, () => {
    const [lift, area, distance] = [random() < 0.4, 25 + 95 * random(), 0.5 + 14 * random()];
    const rent = area * (8 + 14 * Math.exp(-distance / 4)) + (lift ? 120 : 0) + 160 * (random() - 0.5);
    return [area.toFixed(0), distance.toFixed(1), lift ? "yes" : "no", rent.toFixed(0)].join();
  });
  return { name: "flats.csv", text: ["area (m²),to centre (km),lift,rent (€)", ...rows].join("\n") };
}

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
    id: "curve",
    title: "Regression: a curve",
    note: "Here the model predicts a number, and the loss is the squared error. Each hidden neuron gives one bend. How few can follow this curve?",
    draft: { code: mlp("8", "tanh"), shape: "curve" },
  },
  {
    id: "hills",
    title: "Regression: hills",
    note: "The colour is the predicted height at each place, and each point has the colour of its true height. A point that stands out is badly predicted.",
    draft: { code: mlp("10", "tanh"), shape: "hills", noise: 0.05 },
  },
  {
    id: "table",
    title: "Your own table",
    note: "Press <b>Your table</b> to open a CSV file or paste cells from a spreadsheet. Nothing is uploaded. Until then, here are the rents of some made-up flats. What happens without <b>Standardise</b>?",
    draft: { code: mlp("8", "tanh"), shape: "table", table: flats(), rate: 0.01 },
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

model = nn.MLP(n_inputs, [6, 1], "tanh")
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
