"""What each command does."""

import logging
import os
from argparse import Namespace
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from tabulate import tabulate

from kkexp import job
from kkexp.errors import InputError, unknown
from kkexp.reporting.published import differences
from kkexp.runner import registry
from kkexp.runner.cells import Plan
from kkexp.runner.configs import Configs, to_yaml
from kkexp.runner.experiment import definition
from kkexp.runner.overrides import Overrides, parse
from kkexp.store.folder import OUTPUTS, Folder

log = logging.getLogger("kkexp")


@dataclass
class Call:
    """One command line, read."""

    configs: Configs
    overrides: Overrides
    line: str
    config_only: bool
    file: str | None = None  # for `cluster`

    @property
    def out(self) -> Path | None:
        """The folder that out= names."""
        out = self.overrides.options.get("out")
        return Path(out).expanduser() if out else None

    def plans(self, default: list[str]) -> list[Plan]:
        """Plan the experiments that experiment= names, or else the default ones."""
        named = self.overrides.options.get("experiment")
        names = default if not named else [named] if named.endswith(".yaml") else named.split(",")
        return job.plan(self.configs, list(dict.fromkeys(names)), self.overrides)


def _show_config(plans: list[Plan]) -> int:
    configs = []
    for plan in plans:
        keys = plan.keys(plan.cells) or ["algorithm"]
        cells = [{k: cell.settings[k] for k in keys if k in cell.settings} for cell in plan.cells]
        configs.append(to_yaml(plan.experiment.as_config() | {"cells": cells}))
    print("---\n".join(configs), end="")
    return 0


def _run_into(call: Call, plans: list[Plan], folders: list[Folder], *, cache: bool) -> int:
    if call.config_only:
        return _show_config(plans)
    options, code = {"cache": cache} | call.overrides.options, 0
    for plan, folder in zip(plans, folders, strict=True):
        folder.check(job.file_names(plan), plan.inputs())
    for plan, folder in zip(plans, folders, strict=True):
        if plan.experiment.cluster:
            from kkexp.cluster import cluster

            text, whole = cluster(plan, options, folder, call.line)
            print(text, flush=True)
            code |= not whole
            continue
        done = job.complete(plan, options)
        path = done.write(folder, call.line, done.figures() if options.get("figures") else None)
        print(f"## {done.name}\n\n{done.text()}\n" if len(plans) > 1 else done.text(), flush=True)
        log.info("wrote %s", path)
        code |= bool(done.results.failures)
    return code


def run(call: Call) -> int:
    """Run an experiment, or several into a folder each."""
    call.overrides.forbid("kkexp", "published")
    plans, out = call.plans(["bandwidth"]), call.out
    names = [plan.experiment.name for plan in plans]
    folders = [Folder(out / name if out and len(names) > 1 else out, name) for name in names]
    return _run_into(call, plans, folders, cache=True)


def cluster_file(call: Call) -> int:
    """Cluster the user's own table."""
    from kkexp.cluster import plan_for

    if call.file is None:
        raise InputError("`cluster` needs a file, as in: kkexp cluster flowers.csv k=3")
    plan = plan_for(call.configs, call.file, call.overrides)
    return _run_into(call, [plan], [Folder(call.out, "cluster")], cache=True)


def tables(call: Call) -> int:
    """Rewrite the committed tables."""
    call.overrides.forbid("tables", "published", "columns", "figures")
    for key in call.overrides.settings:
        raise InputError(
            f"`tables` writes the experiments unchanged. For {key}=, leave out `tables`."
        )
    plans, out = call.plans(list(call.configs.files("experiment"))), call.out or Path("results")
    folders = [Folder(out / plan.experiment.name, "", committed=True) for plan in plans]
    return _run_into(call, plans, folders, cache=False)


def check(call: Call) -> int:
    """Compare with the published numbers."""
    comparisons, failures = job.check(call.configs, call.overrides)
    print(differences(comparisons))
    return int(bool(failures) or not all(one.matches for one in comparisons))


def list_all(call: Call) -> int:
    """Print what there is to choose from."""
    for key in call.overrides.settings | call.overrides.options:
        raise InputError(f"{key}= has no effect on `list`. Leave it out.")
    configs = call.configs
    rows = [
        [f"experiment={name}", configs.read(path, "experiment").get("description", "")]
        for name, path in configs.files("experiment").items()
    ]
    for group in ("dataset", "algorithm"):
        for name in sorted({*configs.files(group), *registry.names(group)}):
            rows.append(
                [f"{group}={name}", definition(configs, group, name).get("description", "")]
            )
    print(tabulate(rows, tablefmt="plain", disable_numparse=True))
    return 0


def report(call: Call) -> int:
    """Run every experiment, judge the claims, and write report.html."""
    from kkexp.report import make_report

    call.overrides.forbid("report", "figures")
    plans = call.plans(list(call.configs.files("experiment")))
    if call.config_only:
        return _show_config(plans)
    folder = Folder(call.out or OUTPUTS / "report", "")
    folder.check(["report.html"], [file for plan in plans for file in plan.inputs()])
    made = make_report(call.configs, plans, call.overrides)
    path = folder.write({"report.html": made.page}, command=call.line)
    print(made.summary)
    log.info("wrote %s", path / "report.html")
    return int(not made.passed)


COMMANDS: dict[str, Callable[[Call], int]] = {
    "check": check,
    "cluster": cluster_file,
    "list": list_all,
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
    if arguments.cfg and command in (check, list_all):
        raise InputError(
            "--cfg job shows an experiment. Use it as `kkexp experiment=NAME --cfg job`."
        )
    files = [word for word in words if "=" not in word or os.path.isfile(word)]
    file = files[0] if files and command is cluster_file else None
    overrides = parse([word for word in words if word is not file])
    return command(Call(Configs(arguments.config_dir), overrides, line, bool(arguments.cfg), file))
