"""A reproducible experiment runner for kernel k-means.

These names are the whole public interface. Each is imported when it is first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kkexp.api import check, cluster, load, run
    from kkexp.config.registry import register
    from kkexp.errors import InputError
    from kkexp.estimator.kernel_kmeans import KernelKMeans

__version__ = "0.1.0"
__all__ = ["InputError", "KernelKMeans", "check", "cluster", "load", "register", "run"]

_HOMES = {
    "InputError": "errors",
    "KernelKMeans": "estimator",
    "check": "api",
    "cluster": "api",
    "load": "api",
    "register": "config.registry",
    "run": "api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'kkexp' has no attribute '{name}'")
    return getattr(import_module(f"kkexp.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
