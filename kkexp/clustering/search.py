"""From a table and its options to a model.

The default rule tries several kinds of method. If the user names a method instead, only kernel
k-means is fitted, and one of its fits is chosen.
"""

import logging
import time
from dataclasses import replace

import pandas as pd

from kkexp.clustering import named, records
from kkexp.clustering.findings import findings_of
from kkexp.clustering.model import Model
from kkexp.clustering.options import ClusterOptions
from kkexp.clustering.rule import Selection, select, select_among
from kkexp.data.preparation import Preparation
from kkexp.data.preprocess import dominant_feature, sampled
from kkexp.data.read.reader import LoadedTable, read_table
from kkexp.data.read.source import Source
from kkexp.data.reading import Reading, ReadWarning
from kkexp.store.manifest import DataHash, new_manifest

log = logging.getLogger("kkexp")

QUIET_SECONDS = 1.5
"""The search reports between two k, so with this it is seldom silent for over two seconds."""


def load_table(
    source: Source, options: ClusterOptions, known: Reading | None, *, keep_original: bool
) -> LoadedTable:
    """Read a table for clustering. A `known` reading of it fixes its columns and their types.

    `keep_original` keeps every cell as text, which only clustered.csv needs.
    """
    table = read_table(
        source,
        options.reading.repeating(known) if known else options.reading,
        categories_may_outnumber=not options.method,
        keep_original=keep_original,
    )
    warnings = table.reading.warnings
    if options.scale == "auto":  # which gives a column with few values little weight
        warnings = [warning for warning in warnings if warning.code != "few_values"]
    if options.scale == "none":
        numbers = table.values.select_dtypes(float)
        if name := dominant_feature(numbers.std().to_numpy(), numbers.columns):
            warnings = [*warnings, ReadWarning("spread", column=name)]
    return replace(table, reading=replace(table.reading, warnings=warnings))


def cluster_table(table: LoadedTable, options: ClusterOptions, command: str = "") -> Model:
    """Choose a table's clusters, and describe them. True labels only score the result."""
    ks = _allowed_ks(table, options)
    if options.method:
        selection, runs = _search_named_method(table, options, ks)
    else:
        selection = _search_default_rule(table, options, ks)
        searched = records.prepared(table, selection.model.preparation, selection.searched)
        runs = records.runs_of_candidates(selection.candidates, searched, options)
    labeller = selection.model

    tables = records.row_tables(table, selection.labels, selection.unusual)
    tables["summary"] = records.summary(table, selection)
    tables["choice"] = records.choice(selection, runs, options)
    tables["runs"] = runs
    best_of_each_k = records.best_of_each_k(selection)
    if len(best_of_each_k) > 1:
        tables["k"] = best_of_each_k

    division = None
    if selection.k == 1 and selection.runner_up:
        division = replace(options, k=(selection.runner_up,)).command()
    findings = findings_of(
        selection,
        table,
        repeat=_narrowed_to_choice(options, selection).command(),
        division=division,
        landmarks=labeller.method.n_landmarks if labeller.method else None,
    )

    manifest = new_manifest(command, [table.path] if table.path else [])
    digest = records.prepared(table, labeller.preparation).digest
    manifest = replace(manifest, data_hashes=(DataHash("file", digest),))
    copies = records.clustered_file(table, selection.labels, selection.unusual)
    return Model(options, findings, labeller, tables, manifest, copies)


def _allowed_ks(table: LoadedTable, options: ClusterOptions) -> list[int] | None:
    """Return the numbers of clusters to choose from, or None if any may do."""
    if isinstance(options.k, tuple):
        return list(options.k)
    if options.k is None and len(table.classes) > 1:
        return [len(table.classes)]
    return None


def _search_default_rule(
    table: LoadedTable, options: ClusterOptions, ks: list[int] | None
) -> Selection:
    last_report = time.monotonic()

    def report_progress(k: int, n_tried: int) -> None:
        nonlocal last_report
        if time.monotonic() >= last_report + QUIET_SECONDS:
            last_report = time.monotonic()
            log.info("searching: trying k=%d, with %d other values of k done", k, n_tried)

    return select(
        table.values,
        sorted(ks) if ks else None,
        scale=options.scale,
        poly_features=options.poly_features,
        sample=options.sample,
        seed=options.first_seed,
        progress=report_progress,
    )


def _search_named_method(
    table: LoadedTable, options: ClusterOptions, ks: list[int] | None
) -> tuple[Selection, pd.DataFrame]:
    """Return the choice among the named method's fits, and their runs. The rule gives an open k."""
    by_rule = None
    if ks is None:
        by_rule = _search_default_rule(table, options, None)
        ks = [by_rule.k]

    preparation = Preparation.fit(table.values, options.scale, options.poly_features)
    searched = sampled(records.prepared(table, preparation), options.sample)
    fits = named.fit_all(searched.X, ks, options)
    partitions = [(fit.method, fit.labels) for fit in fits]
    selection = select_among(table.values, preparation, partitions, options.memory)

    if by_rule:
        selection = replace(selection, runner_up=by_rule.runner_up, k_limit=by_rule.k_limit)
    if by_rule and by_rule.k == 1:  # then the stability is that of the rule's best division
        selection = replace(selection, stability=by_rule.stability)
    return selection, records.runs_of_fits(fits, searched, options)


def _narrowed_to_choice(options: ClusterOptions, selection: Selection) -> ClusterOptions:
    """Return options that fit only the named method that was chosen, if there is one."""
    method = selection.model.method
    if method is None or method.k == 1:  # one cluster is an answer, and cannot be asked for
        return options
    chosen = {
        key: [value]
        for key, value in named.settings_of(method).items()
        if key in options.method or key == "h"
    }
    return replace(options, k=(method.k,), method=chosen)
