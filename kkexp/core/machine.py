"""Old names of what is now in memory_budget.py and threads.py, until their callers have moved."""

from kkexp.core.memory_budget import GB, default_budget, fits, free_bytes
from kkexp.core.threads import THREADED_POINTS, all_cores, load_scipy_blas
from kkexp.core.threads import parallel_map as each

__all__ = [
    "GB",
    "THREADED_POINTS",
    "all_cores",
    "default_budget",
    "each",
    "fits",
    "free_bytes",
    "load_scipy_blas",
]
