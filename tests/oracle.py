"""The chapter's formulas, written out slowly and plainly. The core is tested against these."""

import numpy as np


def kernel_matrix(X, kernel="gaussian", h=1.0, gamma=1.0, degree=3, coef0=1.0):
    pair = {
        "gaussian": lambda x, y: np.exp(-((x - y) ** 2).sum() / (2 * h * h)),
        "laplacian": lambda x, y: np.exp(-np.abs(x - y).sum() / h),
        "polynomial": lambda x, y: (gamma * (x @ y) + coef0) ** degree,
        "linear": lambda x, y: x @ y,
        "cosine": lambda x, y: x @ y / (np.sqrt((x @ x) * (y @ y)) or 1),
    }[kernel]
    return np.array([[pair(x, y) for y in X] for x in X])


def to_point(K, c):
    return np.array([max(K[x, x] + K[c, c] - 2 * K[x, c], 0) for x in range(len(K))])


def to_centre(K, members):
    size = members.sum()
    within = K[np.ix_(members, members)].sum()
    return K.diagonal() - 2 * K[:, members].sum(axis=1) / size + within / size**2


def objective(K, labels, weights=None):
    w = np.ones(len(K)) if weights is None else weights
    total = 0.0
    for cluster in set(labels):
        C = labels == cluster
        total += w[C] @ K.diagonal()[C] - w[C] @ K[np.ix_(C, C)] @ w[C] / w[C].sum()
    return total


def start(K, k, init, rng):
    n = len(K)
    if init == "random_labels":
        return rng.integers(k, size=n)
    if init == "random_points":
        seeds = rng.choice(n, k, replace=False)
    else:
        seeds = [rng.integers(n)]
        while len(seeds) < k:
            D = np.min([to_point(K, c) for c in seeds], axis=0)
            seeds.append(rng.choice(n, p=D / D.sum()))
    return np.argmin([to_point(K, c) for c in seeds], axis=0)


def fill_empty(K, labels, k):
    for cluster in range(k):
        if cluster not in labels:
            far = [to_centre(K, labels == label)[x] for x, label in enumerate(labels)]
            labels[np.argmax(np.round(far, 10))] = cluster
    return labels


def kernel_kmeans(K, k, init, seed, max_iter=60):
    """Return the labels, the rounds, and whether the last round moved nothing."""
    labels = fill_empty(K, start(K, k, init, np.random.default_rng(seed)), k)
    for rounds in range(1, max_iter + 1):
        nearest = np.argmin([to_centre(K, labels == c) for c in range(k)], axis=0)
        if (nearest == labels).all():
            return labels, rounds, True
        labels = fill_empty(K, nearest, k)
    return labels, max_iter, False
