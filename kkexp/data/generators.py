"""The built-in datasets. Their defaults are in conf/dataset/."""

import numpy as np

from kkexp.data.dataset import Dataset


def circles(n_samples: int, seed: int, noise: float, r2: float) -> Dataset:
    """The chapter's rings, inner ring first. The order of draws is part of its protocol."""
    rng = np.random.default_rng(seed)
    outer = np.arange(n_samples) >= n_samples // 2
    angles = rng.uniform(0, 2 * np.pi, n_samples)
    X = np.where(outer, r2, 1.0)[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
    if noise:
        X += rng.normal(0, noise, X.shape)
    return Dataset.of(X, outer.astype(int))


def noisy_circles(n_samples: int, seed: int, noise: float, factor: float) -> Dataset:
    """scikit-learn's circles; `factor` is the inner radius."""
    from sklearn.datasets import make_circles

    return Dataset.of(*make_circles(n_samples, factor=factor, noise=noise, random_state=seed))


def moons(n_samples: int, seed: int, noise: float) -> Dataset:
    """scikit-learn's two half-moons."""
    from sklearn.datasets import make_moons

    return Dataset.of(*make_moons(n_samples, noise=noise, random_state=seed))


def blobs(n_samples: int, seed: int, noise: float, n_features: int, centers: int) -> Dataset:
    """scikit-learn's Gaussian blobs; `noise` is their standard deviation."""
    from sklearn.datasets import make_blobs

    X, y = make_blobs(n_samples, n_features, centers=centers, cluster_std=noise, random_state=seed)
    return Dataset.of(X, y)


def iris() -> Dataset:
    """Fisher's iris, as scikit-learn ships it."""
    from sklearn.datasets import load_iris

    data = load_iris()
    names = [name.removesuffix(" (cm)").replace(" ", "_") for name in data.feature_names]
    return Dataset.of(data.data, data.target_names[data.target], names)


def wine() -> Dataset:
    """The chemistry of wines from three cultivars, as scikit-learn ships it."""
    from sklearn.datasets import load_wine

    data = load_wine()
    return Dataset.of(data.data, data.target_names[data.target], data.feature_names)


def breast_cancer() -> Dataset:
    """The Wisconsin diagnostic measurements of cell nuclei, as scikit-learn ships them."""
    from sklearn.datasets import load_breast_cancer

    data = load_breast_cancer()
    names = [name.replace(" ", "_") for name in data.feature_names]
    return Dataset.of(data.data, data.target_names[data.target], names)


def digits() -> Dataset:
    """scikit-learn's handwritten digits, 8 by 8 pixels."""
    from sklearn.datasets import load_digits

    data = load_digits()
    return Dataset.of(data.data, data.target, data.feature_names)
