"""Small generated tables, and the default rule's answer on them."""

import numpy as np
import pandas as pd

from kkexp.clustering.rule.selecting import select
from kkexp.core.ari import adjusted_rand_index


def table(X):
    return pd.DataFrame(np.asarray(X, float)).add_prefix("x")


def blobs(sizes, centres, seed=0):
    y = np.repeat(range(len(sizes)), sizes)
    centres = np.array(centres, float)[y]
    return centres + np.random.default_rng(seed).normal(size=centres.shape), y


def run(X, y, k=None):
    found = select(table(X), k and [k])
    return found, adjusted_rand_index(y, found.labels)
