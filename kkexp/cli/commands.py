"""What each command does."""

import logging
import os
from argparse import Namespace
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tabulate import tabulate

from kkexp.clustering import flow as clustering
from kkexp.clustering import public as model
from kkexp.config.configs import ENDINGS, Configs, to_yaml
from kkexp.config.loading import definition
from kkexp.config.overrides import Overrides, parse
from kkexp.errors import InputError, unknown
from kkexp.files import user_path
from kkexp.flows import check as checking
from kkexp.flows import compare as comparing
from kkexp.flows import job, present
from kkexp.flows import show as showing
from kkexp.reporting.grid import Grid
from kkexp.reporting.published import differences
from kkexp.runner import registry
from kkexp.runner.cells import Plan
from kkexp.runner.imports import import_file
from kkexp.store.folder import OUTPUTS, Folder
from kkexp.store.provenance import environment, provenance
from kkexp.store.records import to_csv

log = logging.getLogger("kkexp")


@dataclass
class Call:
    """One command line, read."""

    configs: Configs
    overrides: Overrides
    line: str
    config_only: bool
    paths: list[str]  # the files and folders that the command is about

    def needs(self, count: int, what: str, example: str) -> list[str]:
        """Return the paths, which must be so many."""
        if len(self.paths) != count:
            command = example.split()[0]
            raise InputError(
                f"`{command}` needs {what}, as in: kkexp {example}. An override is key=value."
            )
        return self.paths

    def plans(self, default: list[str]) -> list[Plan]:
        """Plan the experiments that experiment= names, or else the default ones."""
        named = self.overrides.options.get("experiment")
        names = default if not named else [named] if named.endswith(ENDINGS) else named.split(",")
        return job.plan(self.configs, list(dict.fromkeys(names)), self.overrides)


def _show_config(plans: list[Plan]) -> int:
    configs = []
    for plan in plans:
        keys = plan.experiment.keys([cell.settings for cell in plan.cells]) or ["algorithm"]
        cells = [{k: cell.settings[k] for k in keys if k in cell.settings} for cell in plan.cells]
        configs.append(to_yaml(plan.experiment.as_config() | {"cells": cells}))
    print("---\n".join(configs), end="")
    return 0


def _run_into(call: Call, plans: list[Plan], out: Path | None, *, committed: bool = False) -> int:
    if call.config_only:
        return _show_config(plans)
    code, options = 0, {"cache": not committed and "default"} | call.overrides.options
    for plan, folder in zip(plans, job.folders(plans, out, committed=committed), strict=True):
        result = job.compute(plan, options, call.line)
        if len(plans) > 1:
            print(f"## {plan.experiment.name}\n")
        end = "\n\n" if len(plans) > 1 else "\n"
        present.present(result, options, folder, plan, partial(print, end=end, flush=True))
        code |= bool(result.failures)
    return code


def run(call: Call) -> int:
    """Run an experiment, or several into a folder each."""
    call.overrides.forbid("kkexp", "published")
    return _run_into(call, call.plans(["bandwidth"]), call.overrides.path("out"))


def cluster_file(call: Call) -> int:
    """Cluster the user's own table."""
    (file,) = call.needs(1, "a file", "cluster flowers.csv")
    plans = job.plan(call.configs, *clustering.recipe(file, call.overrides))
    return _run_into(call, plans, call.overrides.path("out"))


def predict(call: Call) -> int:
    """Label new rows with the model of a stored folder."""
    path, file = map(user_path, call.needs(2, "a folder and a file", "predict clusters new.csv"))
    call.overrides.allow("predict", "out", "missing", *model.FORM)
    folder = Folder(call.overrides.path("out"), "predict")
    if folder.out and folder.out.resolve() == path.resolve():
        raise InputError(f"`predict` leaves {path} as it is. Give another out=.")
    folder.check(["labels.csv"], [file])
    labels, reading = model.predict(model.with_model(path), file, call.overrides)
    made_by = provenance(call.line, [file, path / "model.npz"], registered=False)
    written = folder.write({"labels.csv": to_csv(labels).encode()}, made_by)
    counts = labels.groupby("cluster")["unusual"].agg(["size", "sum"]).reset_index()
    print(Grid(["cluster", "rows", "unusual"], counts.astype(str).to_numpy().tolist()).text())
    present.tell_of([reading.facts()])
    log.info("wrote %s", written / "labels.csv")
    return 0


def tables(call: Call) -> int:
    """Rewrite the committed tables."""
    call.overrides.forbid("tables", "published", "prove", "prove_steps", *present.OPTIONS)
    for key in (*call.overrides.settings, *call.overrides.globs):
        raise InputError(
            f"`tables` writes the experiments unchanged. For {key}=, leave out `tables`."
        )
    plans = call.plans(list(call.configs.files("experiment")))
    return _run_into(call, plans, call.overrides.path("out") or Path("results"), committed=True)


def check(call: Call) -> int:
    """Compare with the published numbers, or with a stored folder."""
    if call.paths:
        path = user_path(*call.needs(1, "one folder or none", "check sweep"))
        found, causes = checking.check(path, call.overrides)
        print(checking.check_text(path, found, causes))
        return int(bool(found))
    comparisons, failures = job.check(call.configs, call.overrides)
    print(differences(comparisons))
    return int(bool(failures) or not all(one.matches for one in comparisons))


def compare(call: Call) -> int:
    """Say how two stored folders differ."""
    call.overrides.allow("compare")
    equal, text = comparing.compare(
        *map(user_path, call.needs(2, "two folders", "compare old new"))
    )
    print(text)
    return int(not equal)


def show(call: Call) -> int:
    """Make a stored folder's tables again."""
    path = user_path(*call.needs(1, "a folder", "show sweep"))
    showing.show(path, call.overrides, call.line)
    return 0


def list_all(call: Call) -> int:
    """Print what there is to choose from."""
    call.overrides.allow("list")
    configs = call.configs
    rows = [
        [f"experiment={name}", configs.read(path, "experiment").get("description", "")]
        for name, path in configs.files("experiment").items()
    ]
    rows += [
        [f"{group}={name}", definition(configs, group, name).get("description", "")]
        for group in ("dataset", "algorithm")
        for name in sorted({*configs.files(group), *registry.names(group)})
    ]
    print(tabulate(rows, tablefmt="plain", disable_numparse=True))
    return 0


def report(call: Call) -> int:
    """Run every experiment, judge the claims, and write report.html."""
    from kkexp.flows.report import make_report

    call.overrides.forbid("report", "figures", "report", *present.PIVOT)
    plans = call.plans(list(call.configs.files("experiment")))
    if call.config_only:
        return _show_config(plans)
    folder = Folder(call.overrides.path("out") or OUTPUTS / "report", "")
    folder.check(["report.html"], [file for plan in plans for file in plan.inputs()])
    page, summary, passed = make_report(call.configs, plans, call.overrides)
    path = folder.write({"report.html": page}, environment() | {"command": call.line})
    print(summary)
    log.info("wrote %s", path / "report.html")
    return int(not passed)


COMMANDS: dict[str, Callable[[Call], int]] = {
    "check": check,
    "cluster": cluster_file,
    "compare": compare,
    "list": list_all,
    "predict": predict,
    "show": show,
    "report": report,
    "tables": tables,
}


def dispatch(arguments: Namespace, line: str) -> int:
    """Run the command that the first word names, or else an experiment."""
    words = list(arguments.words)
    command: Callable[[Call], int] = run
    if words and "=" not in words[0] and not words[0].startswith("~"):
        if words[0] not in COMMANDS:
            raise InputError(f"{unknown('command', words[0], COMMANDS)} An override is key=value.")
        command = COMMANDS[words.pop(0)]
    if arguments.cfg and command in (check, compare, list_all, predict, show):
        raise InputError(
            "--cfg job shows an experiment. Use it as `kkexp experiment=NAME --cfg job`."
        )
    takes_paths = command in (check, cluster_file, compare, predict, show)
    paths = [word for word in words if takes_paths and ("=" not in word or os.path.exists(word))]
    overrides = parse([word for word in words if word not in paths])
    for file in arguments.imports:
        import_file(file)
    return command(Call(Configs(arguments.config_dir), overrides, line, bool(arguments.cfg), paths))
