"""`clusterrsa.power`: many simulated studies, and the share of them that have a finding."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import pandas as pd
import xarray as xr
from pydantic import Field

from clusterrsa.api.arguments import check_workers
from clusterrsa.engine.direct import DirectRunner
from clusterrsa.engine.folder import open_run
from clusterrsa.engine.records import STATE, read_promise
from clusterrsa.engine.site import read_site
from clusterrsa.errors import InputError
from clusterrsa.planning import costs
from clusterrsa.planning.analysis import Setup, set_up
from clusterrsa.planning.findings import findings, simulate
from clusterrsa.settings import OneOrMore, Settings, as_path, parse
from clusterrsa.stage import Span, Stage
from clusterrsa.study.file import read_study
from clusterrsa.tables import write_table

if TYPE_CHECKING:
    from distributed import Client
    from matplotlib.figure import Figure

log = logging.getLogger("clusterrsa")
TITLES = {
    "sound": "Responses to sound",
    "own": "Each subject's own responses",
    "shared": "Shared arbitrary responses",
    "spread": "An effect anywhere",
    "n400": "An N400",
}
# Sizes as shares of the noise. Those of the null designs are the calibration benchmark's.
_NULL_SHARES = {"sound": 0.2, "own": 0.5, "shared": 0.2}
_EFFECT_SHARES = (0.015, 0.03, 0.06)
_EFFECTS = ("spread", "n400")
_MOST_STUDIES = 100_000
_WORTH_TELLING = 5  # Minutes.


class Grid(Settings):
    """What is simulated."""

    subjects: OneOrMore[Annotated[int, Field(ge=2, le=500)]] = Field(min_length=1, max_length=20)
    sizes: OneOrMore[Annotated[float, Field(gt=0)]] = Field(max_length=20)
    studies: int = Field(ge=1, le=_MOST_STUDIES)


@dataclass(frozen=True)
class Power:
    """How often simulated studies had a finding. Print it to read it.

    Attributes
    ----------
    table
        A row for each `design`, `size` and number of `subjects`. `effect` is false where a finding
        is a false one. `rate` is `findings` over `studies`, with its 95% interval from `low` to
        `high`, and `score` is the studies' mean score.
    notes
        What was simulated.
    """

    table: pd.DataFrame
    notes: list[str]
    alpha: float
    unit: str

    def figure(self) -> Figure:
        """The rates by the number of subjects, as a matplotlib figure."""
        from clusterrsa.planning.figure import power_figure

        return power_figure(self.table, TITLES, self.alpha, self.unit)

    def __str__(self) -> str:
        lines = list(self.notes)
        counts = self.table["subjects"].unique()
        header = "".join(f"{f'{count} subjects':>17}" for count in counts)
        for effect, title in ((False, "False findings"), (True, "Chance of a finding")):
            lines += ["", f"{title:<30}{self.unit:>7}{'score':>8}{header}"]
            chosen = self.table[self.table["effect"] == effect]
            for _, rows in chosen.groupby(["design", "size"], sort=False):
                first = rows.iloc[0]
                cells = [
                    f"{row.rate:.0%} ({100 * row.low:.0f}-{100 * row.high:.0f})"
                    for row in rows.itertuples()
                ]
                lines.append(
                    f"  {TITLES[first['design']]:<28}{first['size']:>7g}{first['score']:>8.3f}"
                    + "".join(f"{cell:>17}" for cell in cells)
                )
        studies = self.table["studies"].iloc[0]
        return "\n".join([*lines, "", f"Each rate is of {studies} studies, with its 95% interval."])


def power(
    study: str | Path,
    out: str | Path | None = None,
    *,
    subjects: int | Sequence[int] = (10, 20, 30),
    sizes: float | Sequence[float] = (),
    studies: int = 20,
    analysis: str | None = None,
    model: str | None = None,
    workers: int | None = None,
    site: str | Path | None = None,
    client: Client | None = None,
) -> Power:
    """Simulate an analysis of a study, and count its false findings and the effects that it finds.

    The words, their timings and the model are the study's. So is the noise, once it has EEG.

    Parameters
    ----------
    study
        The study file. Without recordings, it needs `table` under [events].
    out
        A folder for `power.csv`, `power.svg` and `power.png`, in which the work resumes. It is not
        the folder of the study's results. Default: nothing is written.
    subjects
        The numbers of subjects to try.
    sizes
        The effects' root mean squares over channels and a second, in microvolts for EEG. Default:
        1.5%, 3% and 6% of the noise.
    studies
        Simulated studies for each rate.
    analysis
        The analysis whose settings are used, of any kind but `priming`, `erp` and `behavior`.
        Default: `main`, or else the first.
    model
        The model that the effects follow, and that is scored. Default: the analysis's first.
    workers, site, client
        Where the work is done, as for `run`. A site needs `out`.

    Returns
    -------
    Power
        The `table` of rates, and its `figure()`. Print it to read it.

    Examples
    --------
    >>> import clusterrsa
    >>> table = clusterrsa.power("study.toml", subjects=6, sizes=2, studies=1).table
    >>> table["design"].tolist()
    ['sound', 'own', 'shared', 'spread', 'n400']
    """
    check_workers(workers, client)
    grid = parse(Grid, {"subjects": subjects, "sizes": sizes, "studies": studies})
    where = read_site(as_path(site, "site")) if site else None
    folder = None if out is None else as_path(out, "out")
    _check_folder(folder, needed=where is not None)
    parsed = read_study(as_path(study, "study"), needs_recordings=False)
    setup, counts = set_up(parsed, analysis, model), sorted(set(grid.subjects))
    # Mistakes in the settings show here, and not in every shard.
    findings(setup.listening.study("own", 0, 2, 0), setup.vectors, [2], setup.settings)
    stages = _stages(setup, grid, counts, parsed.seed)
    minutes = len(stages) * grid.studies * costs.seconds(setup, counts) / 60
    if minutes > _WORTH_TELLING:
        log.warning(
            "%d simulated studies take about %.0f minutes, divided by the number of cores.",
            len(stages) * grid.studies,
            minutes,
        )
    if folder is None:
        direct = DirectRunner(workers, client)
        direct.compute(stages)
        return _summary(setup, counts, stages, [direct.read(stage) for stage in stages])
    with open_run(folder, base=parsed.folder, site=where, workers=workers, client=client) as runner:
        runner.promise(stages)
        runner.compute(stages)
        result = _summary(setup, counts, stages, [runner.read(stage) for stage in stages])
        _save(result, folder)
        runner.finish()
    return result


def _check_folder(folder: Path | None, *, needed: bool) -> None:
    if folder is None and needed:
        raise InputError("A site needs `out`, a folder that its nodes share.")
    if folder and (folder / STATE).is_dir() and read_promise(folder)[0]:
        raise InputError(f"{folder} holds a study's results. Choose another folder for its power.")


def _stages(setup: Setup, grid: Grid, counts: list[int], seed: int) -> list[Stage]:
    """A stage for each design and size, which the engine cuts along its studies."""
    noise = setup.inputs.noise
    sizes = sorted(set(grid.sizes)) or [_rounded(share * noise) for share in _EFFECT_SHARES]
    designs = [(name, _rounded(share * noise)) for name, share in _NULL_SHARES.items()]
    designs += [(name, size) for name in _EFFECTS for size in sizes]
    shared = {
        "listening": setup.listening,
        "vectors": setup.vectors,
        "counts": counts,
        "settings": setup.settings,
        "first_seed": seed * _MOST_STUDIES,
    }
    return [
        Stage(
            f"{name}, {size:g} {setup.inputs.unit}",
            simulate,
            parameters={"scenario": name, "size": size, **shared},
            span=Span("study", grid.studies, seconds=costs.seconds(setup, counts)),
            memory=costs.memory(setup, counts),
        )
        for name, size in designs
    ]


def _rounded(size: float) -> float:
    return float(f"{size:.2g}")


def _summary(
    setup: Setup, counts: list[int], stages: list[Stage], results: list[xr.Dataset]
) -> Power:
    from scipy.stats import binomtest

    rows = []
    for stage, result in zip(stages, results, strict=True):
        design, studies = stage.parameters["scenario"], result.sizes["study"]
        for count, found in zip(counts, result["found"].sum("study").values, strict=True):
            low, high = binomtest(int(found), studies).proportion_ci(method="wilson")
            rows.append(
                {
                    "design": design,
                    "effect": design in _EFFECTS,
                    "size": stage.parameters["size"],
                    "subjects": count,
                    "studies": studies,
                    "findings": int(found),
                    "rate": found / studies,
                    "low": low,
                    "high": high,
                    "score": float(result["score"].mean()),
                }
            )
    inputs, events = setup.inputs, setup.listening.events
    summary = (
        f"Each subject has {events['is_trial'].sum()} trials at {len(inputs.channels)} channels, "
        f"in noise of {inputs.noise:.3g} {inputs.unit}."
    )
    alpha = setup.settings.get("alpha", 0.05)
    return Power(pd.DataFrame(rows), [*setup.notes, summary], alpha, inputs.unit)


def _save(result: Power, folder: Path) -> None:
    import matplotlib as mpl

    from clusterrsa.report.figures import style

    write_table(result.table, folder / "power.csv")
    figure = result.figure()
    with mpl.rc_context(style.parameters()):
        figure.savefig(folder / "power.svg")
        figure.savefig(folder / "power.png", dpi=300)
