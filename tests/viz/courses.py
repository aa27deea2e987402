"""Programs in the styles of well-known courses. `V` makes weights, and `N` plain numbers."""

TWO_LAYERS = """
X, y = N(5, 4), rng.integers(3, size=5)
W1, b1, W2, b2 = V(4, 6), V(1, 6), V(6, 3), V(1, 3)
"""

PROGRAMS = {
    "two layers, in stages": TWO_LAYERS
    + """
H = np.maximum(0, X.dot(W1) + b1)
scores = np.dot(H, W2) + b2
exp_scores = np.exp(scores)
probs = exp_scores / np.sum(exp_scores, axis=1, keepdims=True)
logprobs = -np.log(probs[range(5), y])
data_loss = np.sum(logprobs) / 5
reg_loss = 0.5 * 0.01 * np.sum(W1 * W1) + 0.5 * 0.01 * np.sum(W2 * W2)
loss = data_loss + reg_loss
""",
    "two layers, with a function": TWO_LAYERS
    + """
def probabilities(s):
    e = np.exp(s - s.max(axis=1, keepdims=True))
    return e / e.sum(axis=1, keepdims=True)
Z = X @ W1 + b1
H = np.maximum(Z, 0)
S = H @ W2 + b2
P = probabilities(S)
loss = -np.log(P[range(5), y]).mean() + 0.05 * np.sum(W2 ** 2)
""",
    "two layers, in place": TWO_LAYERS
    + """
H = X.dot(W1) + b1
H[H < 0] = 0
S = H.dot(W2) + b2
S -= np.max(S, axis=1, keepdims=True)
loss = np.sum(-S[np.arange(5), y] + np.log(np.exp(S).sum(axis=1)))
loss /= 5
""",
    "our cross_entropy": TWO_LAYERS
    + """
Z = X @ W1 + b1
mask = Z > 0
H = Z * mask
S = H @ W2 + b2
loss = sum(losses.cross_entropy(s, t) for s, t in zip(S, y)) / 5
""",
    "one-hot targets on self": """
class Net:
    def __init__(self):
        self.params = {"W": V(4, 3), "b": V(3)}
    def loss(self, X, Y):
        self.S = X @ self.params["W"] + self.params["b"]
        self.P = softmax(self.S)
        return -np.sum(Y * np.log(self.P)) / len(X)
X, Y, net = N(5, 4), np.eye(3)[rng.integers(3, size=5)], Net()
loss = net.loss(X, Y)
""",
    "a column of ones": """
X, W1, W2 = N(4, 2), V(2, 3), V(4, 1)
H = np.tanh(X @ W1)
Hb = np.hstack([H, np.ones((4, 1))])
loss = np.mean((Hb @ W2) ** 2)
""",
    "rnn, with one matrix": """
h, x, c, W = V(2, 1), N(3, 1), V(1, 1), V(2, 6)
z = np.vstack((h, x, c))
a = np.tanh(W @ z)
loss = np.sum(a**2)
""",
    "a guarded log": """
S, y = V(5, 3), rng.integers(3, size=5)
P = np.exp(S) / np.sum(np.exp(S), axis=1)[:, None]
loss = -np.mean(np.log(P[np.arange(5), y] + 1e-8))
""",
    "svm": """
X, y, W = N(5, 4), rng.integers(3, size=5), V(4, 3)
scores = X.dot(W)
correct = scores[np.arange(5), y].reshape(-1, 1)
margins = np.maximum(0, scores - correct + 1)
margins[np.arange(5), y] = 0
loss = np.sum(margins) / 5 + 0.1 * np.sum(W * W)
""",
    "svm, by selection": """
X, y, W = N(5, 4), rng.integers(3, size=5), V(4, 3)
S = X @ W
M = S - S[range(5), y][:, np.newaxis] + 1
loss = (M[M > 0].sum() - 5) / 5
""",
    "hinge": """
X, y, w = N(8, 2), rng.choice([-1.0, 1.0], 8), V(2)
S = X @ w
loss = np.maximum(0, 1 - y * S).mean()
""",
    "examples as columns": """
X, Y, m = N(2, 5), rng.integers(2, size=(1, 5)), 5
parameters = {"W1": V(4, 2), "b1": V(4, 1), "W2": V(1, 4), "b2": V(1, 1)}
Z1 = np.dot(parameters["W1"], X) + parameters["b1"]
A1 = np.tanh(Z1)
Z2 = np.dot(parameters["W2"], A1) + parameters["b2"]
A2 = 1 / (1 + np.exp(-Z2))
loss = np.squeeze(-np.sum(np.multiply(np.log(A2), Y) + (1 - Y) * np.log(1 - A2)) / m)
""",
    "examples as columns, with dot": """
X, Y, m, w, b = N(2, 5), rng.integers(2, size=(1, 5)), 5, V(2, 1), Value(0.1)
Z = np.dot(w.T, X) + b
A = 1.0 / (1.0 + np.exp(-Z))
loss = np.squeeze((1.0 / m) * (-np.dot(Y, np.log(A).T) - np.dot(1 - Y, np.log(1 - A).T)))
""",
    "logistic regression": """
X, Y, w, b = N(2, 5), rng.integers(2, size=(1, 5)), V(2, 1), Value(0.0)
A = 1 / (1 + np.exp(-(np.dot(w.T, X) + b)))
loss = -np.mean(Y * np.log(A) + (1 - Y) * np.log(1 - A))
""",
    "one example": """
S, y = V(1, 3), rng.integers(3, size=1)
P = softmax(S)
loss = -np.log(P[range(1), y]).mean()
""",
    "hinge, in place": """
y, S = rng.choice([-1.0, 1.0], 8), V(8)
margins = 1 - y * S
margins[margins < 0] = 0
loss = margins.mean()
""",
    "softmax over columns": """
X, Y, W = N(2, 5), np.eye(3)[rng.integers(3, size=5)].T, V(3, 2)
Z = W @ X
A = np.exp(Z) / np.sum(np.exp(Z), axis=0)
loss = -(1 / 5) * np.sum(Y * np.log(A))
""",
    "a loop over layers": """
class Network:
    def __init__(self):
        self.weights, self.biases = [V(4, 3), V(2, 4)], [V(4, 1), V(2, 1)]
self, x, y = Network(), N(3, 1), N(2, 1)
activation, activations, zs = x, [x], []
for b, w in zip(self.biases, self.weights):
    z = np.dot(w, activation) + b
    zs.append(z)
    activation = 1.0 / (1.0 + np.exp(-z))
    activations.append(activation)
loss = 0.5 * np.linalg.norm(activations[-1] - y) ** 2
""",
    "batch normalisation, in stages": """
x, gamma, beta, T = V(5, 3), V(3), V(3), N(5, 3)
mu = 1.0 / 5 * np.sum(x, axis=0)
xmu = x - mu
var = np.mean(xmu ** 2, axis=0)
ivar = 1.0 / np.sqrt(var + 1e-5)
xhat = xmu * ivar
out = gamma * xhat + beta
loss = np.sum(out * T)
""",
    "batch normalisation": """
x, gamma, beta, T = V(5, 3), V(3), V(3), N(5, 3)
mu, var = x.mean(axis=0), x.var(axis=0)
xhat = (x - mu) / np.sqrt(var + 1e-5)
out = gamma * xhat + beta
loss = np.sum(out * T)
""",
    "attention, with where": """
X, Wq, Wk, Wv, T = N(3, 4), V(4, 2), V(4, 2), V(4, 5), N(3, 5)
Q, K, Vs = X @ Wq, X @ Wk, X @ Wv
S = Q @ K.T / np.sqrt(4)
mask = np.tril(np.ones((3, 3), bool))
masked = np.where(mask, S, -np.inf)
A = softmax(masked)
O = A @ Vs
loss = np.sum(O * T)
""",
    "attention, in place": """
Q, K, Vs, T = V(3, 2), V(3, 2), V(3, 4), N(3, 4)
future = np.triu(np.ones((3, 3), bool), 1)
S = Q @ K.T / 2
S[future] = -np.inf
A = np.exp(S) / np.exp(S).sum(axis=-1, keepdims=True)
O = A @ Vs
loss = np.sum(O * T)
""",
    "attention, with two heads": """
Q, K, Vs, T = V(2, 3, 2), V(2, 3, 2), V(2, 3, 4), N(2, 3, 4)
mask = (1 - np.tri(3)) * -1e10
A = softmax(Q @ K.transpose(0, 2, 1) / 2 + mask)
O = A @ Vs
loss = np.sum(O * T)
""",
    "word2vec": """
E, U = V(6, 3), V(6, 3)
v_c = E[2]
scores = U @ v_c
y_hat = np.exp(scores) / np.sum(np.exp(scores))
loss = -np.log(y_hat[4])
""",
    "negative sampling": """
E, U, negatives = V(6, 3), V(6, 3), [1, 5, 1]
sigmoid = lambda x: 1 / (1 + np.exp(-x))
v_c, u_o, u_k = E[2], U[4], U[negatives]
loss = -np.log(sigmoid(u_o.dot(v_c))) - np.sum(np.log(sigmoid(-u_k @ v_c)))
""",
    "rnn": """
Wxh, Whh, Why, bh = V(3, 4), V(3, 3), V(4, 3), V(3, 1)
xs, hs, ys, ps, loss = {}, {-1: N(3, 1)}, {}, {}, 0
for t, (token, target) in enumerate([(0, 1), (1, 3), (3, 2)]):
    xs[t] = np.zeros((4, 1))
    xs[t][token] = 1
    hs[t] = np.tanh(np.dot(Wxh, xs[t]) + np.dot(Whh, hs[t - 1]) + bh)
    ys[t] = np.dot(Why, hs[t])
    ps[t] = np.exp(ys[t]) / np.sum(np.exp(ys[t]))
    loss += -np.log(ps[t][target, 0])
""",
    "rnn, in a list": """
X, U, W, hs = N(3, 2), V(2, 4), V(4, 4), [V(4)]
for x in X:
    hs.append(np.tanh(x @ U + hs[-1] @ W))
loss = np.sum(hs[-1] ** 2) / 2
""",
    "makemore": """
Xb, Yb = rng.integers(5, size=(4, 3)), rng.integers(5, size=4)
C, W1, b1, W2 = V(5, 2), V(6, 3), V(3), V(3, 5)
emb = C[Xb]
embcat = emb.reshape(emb.shape[0], -1)
h = np.tanh(embcat @ W1 + b1)
logits = h @ W2
logit_maxes = logits.max(1, keepdims=True)
norm_logits = logits - logit_maxes
counts = np.exp(norm_logits)
counts_sum = counts.sum(1, keepdims=True)
counts_sum_inv = counts_sum ** -1
probs = counts * counts_sum_inv
logprobs = np.log(probs)
loss = -logprobs[range(4), Yb].mean()
""",
    "gates in slices": """
x, W = N(2, 3), V(3, 4)
a = x @ W
i, g = 1 / (1 + np.exp(-a[:, :2])), np.tanh(a[:, 2:])
loss = np.sum(i * g)
""",
    "layers in caches": """
def forward(A, weights):
    caches = []
    for n in (1, 2):
        Z = weights[f"W{n}"] @ A + weights[f"b{n}"]
        caches.append(((A, weights[f"W{n}"]), Z))
        A = np.maximum(0, Z) if n == 1 else 1 / (1 + np.exp(-Z))
    return A, caches
X, Y = N(2, 5), rng.integers(2, size=(1, 5))
weights = {"W1": V(3, 2), "b1": V(3, 1), "W2": V(1, 3), "b2": V(1, 1)}
AL, caches = forward(X, weights)
loss = -np.mean(Y * np.log(AL) + (1 - Y) * np.log(1 - AL))
""",
    "rnn, with time last": """
x, Wax, Waa, state, a = N(2, 2, 3), V(4, 2), V(4, 4), N(4, 2), np.zeros((4, 2, 3), object)
for t in range(3):
    a[:, :, t] = state = np.tanh(Wax @ x[:, :, t] + Waa @ state)
loss = np.sum(a**2)
""",
    "attention, split from one product": """
x, w, seen = N(3, 4), V(4, 6), np.tri(3)
qkv = x @ w
q, k, v = np.split(qkv, 3, axis=1)
S = np.where(seen == 0, -1e9, q @ k.T)
loss = np.sum((softmax(S) @ v) ** 2)
""",
    "a model": """
model, X, y = nn.MLP(4, [6, 3]), N(5, 4), rng.integers(3, size=5)
loss = sum(losses.cross_entropy(model(x), t) for x, t in zip(X, y)) / 5
""",
}
