"""Every command: where its function is, and what `kkexp COMMAND --help` says of it."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Command:
    """A command. Its function is imported only when it is run, so that --help is quick."""

    function: str  # as module.name, within kkexp.cli
    usage: str
    summary: str
    examples: str
    settings: str = ""
    takes_paths: bool = False
    takes_configs: bool = False  # whether --config-dir and --import bear on it
    runs_plans: bool = False  # whether --cfg job and --multirun do


DATA = """\
  data     dataset= dataset.n_samples= dataset.seed= dataset.noise= dataset.r2=
           features= scale= poly_features= sample=
  files    dataset.path= label= exclude= missing= header= sep= decimal= encoding= sheet="""
METHOD = """\
  method   algorithm= k= kernel= cut= h= gamma= degree= coef0= init= solver=
           max_iter= n_landmarks= affinity= n_neighbors= batch_size=
  runs     seeds= first_seed= best_of= success_ari= nmi_norm= prove= prove_steps="""
PIVOT = "  compare  pivot= score= pool= best="
MACHINE = "  machine  jobs= scheduler= memory= cache="

RUN = Command(
    function="running.run",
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
  output   experiment= out= columns= figures= report= lang=
{PIVOT}
{MACHINE}""",
    takes_configs=True,
    runs_plans=True,
)

COMMANDS = {
    "cluster": Command(
        function="clustering.cluster",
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
           algorithm= kernel= cut= h= gamma= degree= coef0= init= solver= max_iter=
           n_landmarks= seeds=
{MACHINE}""",
        takes_paths=True,
        takes_configs=True,
        runs_plans=True,
    ),
    "predict": Command(
        function="clustering.predict",
        usage="DIR FILE [OVERRIDE ...]",
        summary="label new rows with the clusters in DIR",
        examples="  kkexp predict clusters more_penguins.csv out=more",
        settings="  out= missing= header= sep= decimal= encoding= sheet=",
        takes_paths=True,
    ),
    "check": Command(
        function="checking.check",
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
        takes_paths=True,
        takes_configs=True,
    ),
    "compare": Command(
        function="checking.compare",
        usage="DIR DIR",
        summary="say how two stored folders differ",
        examples="  kkexp compare old new",
        takes_paths=True,
    ),
    "show": Command(
        function="checking.show",
        usage="DIR [OVERRIDE ...]",
        summary="make a stored folder's tables again, or other ones",
        examples="""\
  kkexp show sweep columns=ari_mean
  kkexp show sweep pivot=dataset figures=score report=true out=paper""",
        settings=f"""\
  output   out= columns= figures= report= lang=
{PIVOT}
  data     dataset.path=, if a figure needs a file that has moved""",
        takes_paths=True,
        takes_configs=True,
    ),
    "list": Command(
        function="running.list_all",
        usage="",
        summary="list the experiments, datasets and algorithms",
        examples="  kkexp list --config-dir mine",
        takes_configs=True,
    ),
    "tables": Command(
        function="running.tables",
        usage="[OVERRIDE ...]",
        summary="rewrite every experiment's tables in results/",
        examples="  kkexp tables\n  kkexp tables experiment=bandwidth out=mine",
        settings=f"  output   experiment= out=\n{MACHINE}",
        takes_configs=True,
        runs_plans=True,
    ),
    "report": Command(
        function="running.report",
        usage="[OVERRIDE ...]",
        summary="write every experiment and claim as one report.html",
        examples="  kkexp report\n  kkexp report lang=zh experiment=bandwidth,objective",
        settings=f"""\
  output   experiment= out= lang= columns= published=
  vary     any setting of an experiment; see kkexp --help
{MACHINE}""",
        takes_configs=True,
        runs_plans=True,
    ),
}
