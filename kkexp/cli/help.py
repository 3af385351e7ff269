"""What `kkexp --help` and `kkexp COMMAND --help` say."""

import textwrap
from dataclasses import dataclass

from kkexp.config.settings import SOLVER_PARAMETERS
from kkexp.core.method import METHOD_SETTINGS


@dataclass(frozen=True, kw_only=True)
class Command:
    """The help of one command."""

    usage: str
    summary: str
    examples: str
    settings: str = ""
    takes_configs: bool = False  # whether --config-dir and --import bear on it
    shows_config: bool = False  # whether --cfg job does


def _settings_line(title: str, keys: list[str]) -> str:
    words = " ".join(f"{key}=" for key in keys)
    return textwrap.fill(words, 88, initial_indent=f"  {title:<9}", subsequent_indent=" " * 11)


DATA = """\
  data     dataset= dataset.n_samples= dataset.seed= dataset.noise= dataset.r2=
           features= scale= poly_features= sample=
  files    dataset.path= label= exclude= missing= header= sep= decimal= encoding= sheet="""
METHOD = _settings_line(
    "method",
    [
        "algorithm",
        "k",
        *METHOD_SETTINGS,
        *SOLVER_PARAMETERS,
        "affinity",
        "n_neighbors",
        "batch_size",
    ],
)
RUNS = (
    "  runs     seeds= first_seed= best_of= success_ari= nmi_norm= prove= prove_steps= prove_gap="
)
PIVOT = "  compare  pivot= score= pool= best="
MACHINE = "  machine  jobs= scheduler= memory= cache="

RUN = Command(
    usage="[OVERRIDE ...]",
    summary="run one experiment (default: bandwidth), and print its table",
    examples="""\
  kkexp h=0.5,1.0,3.0
  kkexp experiment=objective h=0.5 seeds=100
  kkexp dataset=iris kernel=linear k=2,3 prove=true
  kkexp dataset=circles,moons,iris 'h=range(0.2,2,0.2)' jobs=2 out=sweep
  kkexp dataset=iris,moons algorithm=kmeans,spectral h=1 pivot=algorithm
  kkexp experiment=sweep/config.yaml          (repeat the run that wrote sweep/)""",
    settings=f"""\
{DATA}
{METHOD}
{RUNS}
  output   experiment= out= columns= figures= report= lang=
{PIVOT}
{MACHINE}""",
    takes_configs=True,
    shows_config=True,
)

COMMANDS = {
    "cluster": Command(
        usage="FILE [OVERRIDE ...]",
        summary="cluster your own table, with no settings needed",
        examples="""\
  kkexp cluster penguins.csv out=clusters
  kkexp cluster penguins.csv k=3 label=species exclude=year
  kkexp cluster customers.csv describe=churned,revenue""",
        settings=f"""\
  search   k= scale= poly_features= sample= first_seed=
  columns  features= exclude= describe= label= missing=
  file     header= sep= decimal= encoding= sheet=
  output   out= figures= report= lang= columns=
  to use kernel k-means alone, in place of the default rule:
{_settings_line("", ["algorithm", *METHOD_SETTINGS, "seeds"])}
{MACHINE}""",
        takes_configs=True,
        shows_config=True,
    ),
    "predict": Command(
        usage="DIR FILE [OVERRIDE ...]",
        summary="label new rows with the clusters in DIR",
        examples="  kkexp predict clusters more_penguins.csv out=more",
        settings="  out= missing= header= sep= decimal= encoding= sheet=",
    ),
    "check": Command(
        usage="[DIR] [OVERRIDE ...]",
        summary="recompute the published numbers, or a stored folder",
        examples="""\
  kkexp check                                 (the chapter's numbers)
  kkexp check dataset.r2=2.9                  (do they survive a change?)
  kkexp check --config-dir paper published=paper/published.csv
  kkexp check sweep                           (does this folder still hold?)""",
        settings=f"""\
  numbers  published= experiment= and any setting of an experiment; see kkexp --help
  folder   dataset.path=, if its data has moved
{MACHINE}""",
        takes_configs=True,
    ),
    "compare": Command(
        usage="DIR DIR",
        summary="say how two stored folders differ",
        examples="  kkexp compare old new",
    ),
    "show": Command(
        usage="DIR [OVERRIDE ...]",
        summary="make a stored folder's tables again, or other ones",
        examples="""\
  kkexp show sweep columns=ari_mean
  kkexp show sweep pivot=dataset figures=score report=true out=paper""",
        settings=f"""\
  output   out= columns= figures= report= lang=
{PIVOT}
  data     dataset.path=, if a figure needs a file that has moved""",
        takes_configs=True,
    ),
    "list": Command(
        usage="",
        summary="list the experiments, datasets and algorithms",
        examples="  kkexp list --config-dir mine",
        takes_configs=True,
    ),
    "tables": Command(
        usage="[OVERRIDE ...]",
        summary="rewrite every experiment's tables in results/",
        examples="  kkexp tables\n  kkexp tables experiment=bandwidth out=mine",
        settings=f"  output   experiment= out=\n{MACHINE}",
        takes_configs=True,
        shows_config=True,
    ),
    "report": Command(
        usage="[OVERRIDE ...]",
        summary="write every experiment and claim as one report.html",
        examples="  kkexp report\n  kkexp report lang=zh experiment=bandwidth,objective",
        settings=f"""\
  output   experiment= out= lang= columns= published=
  vary     any setting of an experiment; see kkexp --help
{MACHINE}""",
        takes_configs=True,
        shows_config=True,
    ),
}


def help_text(name: str) -> str:
    """Return one command's help. That of `kkexp` itself also lists the other commands."""
    command = COMMANDS.get(name, RUN)
    usage = " ".join(part for part in ("usage: kkexp", name, command.usage) if part)
    paragraphs = [usage, f"{command.summary[0].upper()}{command.summary[1:]}."]
    if command is RUN:
        lines = [f"  {other_name:<9}{other.summary}" for other_name, other in COMMANDS.items()]
        paragraphs.append("\n".join(["other commands, each with its own --help:", *lines]))
    paragraphs.append(f"examples:\n{command.examples}")
    if command.settings:
        paragraphs.append(f"overrides, as key=value:\n{command.settings}")

    flags = []
    if command.takes_configs:
        flags.append("  --config-dir DIR   add your own configs")
        flags.append("  --import FILE.py   run a file that calls kkexp.register")
    if command.shows_config:
        flags.append("  --cfg job          print the resolved config and the cells; run nothing")
    if command is RUN:
        flags.append("  --multirun, -m     accepted and not needed: a list or a range() sweeps")
        flags.append("  --version          print the version")
    if flags:
        paragraphs.append("\n".join(["flags:", *flags]))
    return "\n\n".join(paragraphs)
