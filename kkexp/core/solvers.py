"""The built-in solvers, as the rest of kkexp sees them. Each one's method is in its own file."""

from dataclasses import dataclass, field

from kkexp.core import global_kmeans, memetic
from kkexp.core.kinds import Parameter


@dataclass(frozen=True, kw_only=True)
class Solver:
    """What a solver declares. The configs, the help and the estimator's checks read this."""

    stand_in: str  # the solver that takes its place, to improve given labels or to try bandwidths
    moves_per_point: float  # about how often a run moves each point, which costs a row of K
    parameters: dict[str, Parameter] = field(default_factory=dict)  # the settings solver.NAME
    takes_init: bool = True
    is_greedy: bool = False  # whether its k-means++ takes the best of several draws


SOLVERS = {
    "lloyd": Solver(stand_in="lloyd", moves_per_point=0.1),
    "hartigan": Solver(stand_in="hartigan", moves_per_point=1),
    "refined": Solver(stand_in="refined", moves_per_point=5, is_greedy=True),
    "memetic": Solver(
        stand_in="refined", moves_per_point=100, parameters=memetic.PARAMETERS, is_greedy=True
    ),
    "global": Solver(stand_in="lloyd", moves_per_point=100, takes_init=False),
    "global++": Solver(
        stand_in="lloyd", moves_per_point=100, parameters=global_kmeans.PARAMETERS, takes_init=False
    ),
}
