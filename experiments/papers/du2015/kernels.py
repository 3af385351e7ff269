"""The kernels of Du and others (IJCAI 2015): twelve base kernels, and their average."""

import numpy as np
from scipy.sparse import issparse, sparray

import kkexp

NAMES = (
    *("linear", "polynomial_2", "polynomial_4", "polyplus_2", "polyplus_4"),
    *(f"gaussian_{t}" for t in (0.01, 0.05, 0.1, 1, 10, 50, 100)),
)


def single(X: np.ndarray | sparray, name: str) -> np.ndarray:
    """Return one base kernel, scaled to a unit diagonal."""
    return of_products(dot_products(X), name)


def average(X: np.ndarray | sparray) -> np.ndarray:
    """Return the mean of the twelve base kernels."""
    products = dot_products(X)
    return sum(of_products(products, name) for name in NAMES) / len(NAMES)


def dot_products(X: np.ndarray | sparray) -> np.ndarray:
    products = X @ X.T
    return products.toarray() if issparse(products) else products


def of_products(products: np.ndarray, name: str) -> np.ndarray:
    if name not in NAMES:
        raise ValueError(f"kernel.name={name} is not one of {', '.join(NAMES)}")
    family, _, number = name.partition("_")
    if family == "linear":
        K = products
    elif family == "polynomial":
        K = products ** int(number)
    elif family == "polyplus":
        K = (products + 1) ** int(number)
    else:  # Gaussian: h is that number times the greatest distance in the data
        norms = products.diagonal()
        squared_distances = np.maximum(norms[:, None] + norms - 2 * products, 0)
        h_squared = float(number) ** 2 * squared_distances.max()
        K = np.exp(-squared_distances / (2 * h_squared))
    roots = np.sqrt(K.diagonal())
    roots[roots == 0] = 1  # a row of zeros, such as an empty document, is similar to nothing
    return K / np.outer(roots, roots)


kkexp.register("single", kernel=single)
kkexp.register("average", kernel=average)
