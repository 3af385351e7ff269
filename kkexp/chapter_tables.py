"""With true labels, a clustered table also gets the chapter's three tables for kernel k-means.

They are an experiment on the prepared table. So this module stands above both applications.
"""

from dataclasses import replace

from kkexp.clustering import named
from kkexp.clustering.findings import Comparison
from kkexp.clustering.model import Model
from kkexp.clustering.options import NAMED_METHOD
from kkexp.clustering.records import prepared
from kkexp.clustering.rule import GRAPH_METHODS
from kkexp.config.overrides import Options
from kkexp.config.settings import BANDWIDTH, values_of, without
from kkexp.core.arrays import Floats
from kkexp.core.bandwidth import Evidence, choose
from kkexp.core.method import Method
from kkexp.core.sampling import SAMPLE
from kkexp.data.preprocess import sampled
from kkexp.data.read.reader import LoadedTable
from kkexp.runner.run import run_on
from kkexp.runner.tables.build import tables_of
from kkexp.runner.tables.columns import DEFAULT

TABLES = {
    "bandwidth": ("h", DEFAULT),
    "objective": ("h", ("objective_found", "objective_true", "ari_selected", "verdict")),
    "init": ("init", ("ari_min", "ari_median", "ari_max")),
}
"""The setting that each table varies, and its columns."""


def with_chapter_tables(model: Model, table: LoadedTable, machine: Options) -> Model:
    """Return the model with the tables of bandwidth, objective and init, and with their verdict."""
    options = model.options
    sample = options.sample if options.method else options.sample or SAMPLE
    data = sampled(prepared(table, model.labeller.preparation), sample)
    if model.labeller.method:
        judged = model.labeller.method
        rivals = _rivals_of_named_method(model, data.X, judged)
    else:
        judged, rivals = _methods_for_comparison(model, data.X)

    settings = named.settings_of(judged)
    bandwidths = {"h": [rival.h for rival in rivals]} if "h" in settings else {}
    starts = list(dict.fromkeys(["random_labels", "k-means++", judged.init]))
    swept = [key for key, value in options.settings().items() if isinstance(value, list)]
    shown = ["kernel", "cut", *swept, *settings.keys() & {"n_landmarks"}]
    specs = {
        name: {"case": varied, "by": list(dict.fromkeys([*shown, varied])), "columns": columns}
        for name, (varied, columns) in TABLES.items()
    }
    experiment = {
        "k": judged.k,
        **settings,
        "seeds": options.seeds,
        "first_seed": options.first_seed,
        "success_ari": options.success_ari,
        "cases": {"h": bandwidths, "init": {"init": starts}},
        "tables": specs,
    }
    result = run_on(data, experiment, replace(machine, memory=options.memory))
    tables = {
        name: printed.strings()[[*specs[name]["by"], *specs[name]["columns"]]]
        for name, printed in tables_of(result).items()
    }
    # The judged start came first, as one of the bandwidths' cells.
    places = {start: place for place, start in enumerate(starts)}
    tables["init"] = tables["init"].sort_values(
        "init", key=lambda names: names.map(places), ignore_index=True
    )

    row = tables["objective"].iloc[rivals.index(judged)]
    is_chosen = bool(options.method)
    words = [f"{key}={row[key]}" for key in ("kernel", "cut", "h") if not is_chosen]
    ari = float(row["ari_selected"] or "nan")
    comparison = Comparison(" ".join(words), ari, row["verdict"] or None, is_chosen)
    findings = replace(model.findings, comparison=comparison)
    return replace(model, findings=findings, tables=model.tables | tables)


def _rivals_of_named_method(model: Model, X: Floats, chosen: Method) -> list[Method]:
    """Return the methods that were tried and are the chosen one but for the bandwidth."""
    if not chosen.family.has_bandwidth:
        return [chosen]
    values = {key: [value] for key, value in without(named.settings_of(chosen), BANDWIDTH).items()}
    values |= {key: model.options.method[key] for key in BANDWIDTH if key in model.options.method}
    methods = named.methods_to_try(X, [chosen.k], values)
    return [chosen.with_h(h) for h in dict.fromkeys(method.h for method in methods)]


def _methods_for_comparison(model: Model, X: Floats) -> tuple[Method, list[Method]]:
    """Return kernel k-means at the bandwidth that h=auto would take, and at each that it tries.

    Where a cut of the neighbour graph won, the kernel is the one most like it.
    """
    settings = NAMED_METHOD | {"kernel": "gaussian", "cut": "none"}
    if model.summary["method"] in GRAPH_METHODS:
        settings |= {"kernel": "local", "cut": "normalized"}
    if "objective" in model.tables:  # a stored model keeps the method that it was compared with
        settings |= model.tables["objective"].iloc[0][["kernel", "cut"]].to_dict()
    values = {key: values_of(key, value) for key, value in settings.items()}
    fits = named.fit_all(X, [model.findings.k], replace(model.options, method=values))
    choice = choose(Evidence(X), [fit.labels for fit in fits])
    return fits[choice.chosen].method, [fit.method for fit in fits]
