"""Hartigan's single-point moves, made many at a time.

Lloyd compares a point with centres that it helps to place. Hartigan and Wong (1979) count the
exact change of the objective instead, which frees points that Lloyd leaves stuck (Telgarsky and
Vattani, 2010).
"""

import numpy as np
from numpy.typing import NDArray

from kkexp.core.arrays import Floats, Ints
from kkexp.core.machine import each
from kkexp.core.partitions import Partitions

PATIENCE = 4
"""A trial gives up when this many more rounds like its last would not take it below its goal."""


def best_moves(partitions: Partitions) -> tuple[Ints, Floats]:
    """Return where each point would best go if it alone moved, and the gain; both are (r, n)."""
    p, weights = partitions, partitions.weights
    uniform = weights.min() == weights.max()
    r, k = p.sizes.shape
    sizes = p.sizes[:, :, None]

    def of_block(part: slice) -> tuple[Ints, Floats]:
        labels, weight = p.labels[:, part].copy(), weights[0] if uniform else weights[part]
        m = labels.shape[1]
        cluster = labels + np.arange(0, r * k, k)[:, None]
        own = cluster * m + np.arange(m)
        costs = p.scores(part)
        costs += p.space.diagonal[part]
        size = np.where(p.counts > 1, p.sizes, np.nan).take(cluster)  # a lone point stays
        gains = costs.take(own) * size / np.maximum(size - weight, 1e-12 * size)
        costs *= np.where(sizes > 0, sizes, 1) / (sizes + weight)
        costs.put(own, np.inf)
        least = costs.min(axis=1)
        gains -= least
        run, point = np.nonzero(gains > p.slack[part])
        near = costs[run, :, point] <= (least[run, point] + p.slack[part][point])[:, None]
        labels[run, point] = near.argmax(axis=1)
        return labels, gains * weight

    labels, gains = zip(*each(of_block, p.point_blocks()), strict=True)
    return np.hstack(labels), np.hstack(gains)


def hartigan(
    partitions: Partitions, max_iter: int, to_beat: Floats | None = None
) -> tuple[Ints, NDArray[np.bool_]]:
    """Move points until no single move lowers the objective, in place. Returns as `lloyd` does.

    All gaining points move at once. If together they do not lower the objective, the round is
    undone and only the better half may move; one move alone always lowers it. A partition gives
    up once its pace could not take it below its `to_beat`.
    """
    r = len(partitions)
    rounds, converged = np.full(r, max_iter), np.zeros(r, bool)
    live, active = partitions, np.arange(r)
    objective, caps = live.objective(), np.full(r, live.space.n)
    hopeless = np.zeros(r, bool)
    noise = live.slack.min() * live.weights.min()
    for round_ in range(1, max_iter + 1):
        labels, gains = best_moves(live)
        movers = (labels != live.labels).sum(axis=1)
        settled = (movers == 0) | (caps == 0)
        done = settled | hopeless
        if done.any():
            partitions[active[done]] = live[done]
            rounds[active[done]], converged[active[done]] = round_, settled[done]
            live, active = live[~done], active[~done]
            objective, caps = objective[~done], caps[~done]
            labels, gains, movers = labels[~done], gains[~done], movers[~done]
            if not len(active):
                break
        for run in np.flatnonzero(movers > caps):
            held = np.argsort(-gains[run], kind="stable")[caps[run] :]
            labels[run, held] = live.labels[run, held]
        before = live.labels.copy()
        live.move_to(labels)
        live.fill_empty()
        fall = objective - live.objective()
        failed = fall <= noise
        if failed.any():
            live.move_to(np.where(failed[:, None], before, live.labels))
        objective = np.where(failed, objective, objective - fall)
        caps = np.where(failed, np.minimum(movers, caps) // 2, np.minimum(2 * caps, live.space.n))
        hopeless = np.zeros(len(active), bool)
        if to_beat is not None:
            hopeless = ~failed & (objective - PATIENCE * fall > to_beat[active])
    partitions[active] = live
    return rounds, converged
