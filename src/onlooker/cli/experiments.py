"""Commands for active learning, with a person or a robot at the bench."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import App

from onlooker.cli.shared import Json, Output, Seed, Settings, pairs, show, table
from onlooker.errors import InputError, listed
from onlooker.files import free_name

if TYPE_CHECKING:
    import numpy as np

    from onlooker.feasibility import Domain

app = App(name="experiment", help="Learn which plans work, from experiments that Onlooker chooses.", sort_key=100)


@app.command(sort_key=0)
def new(
    folder: Path,
    /,
    *,
    blocks: Path | None = None,
    actions: Path | None = None,
    height: int | None = None,
    method: str = "conditions",
    settings: Settings = None,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Start a folder of experiments.

    Args:
        folder: New or empty.
        blocks: To stack blocks: a CSV with name, mass, com_x, com_y, com_z, dim_x, dim_y, dim_z.
        actions: For anything else: a TOML file of the actions' ranges and choices.
        height: With --blocks, the most in a tower. By default 5.
        method: conditions, or one of the paper's networks: tgn, fcgn or lstm.
        settings: KEY=VALUE, to override a setting, as in strategy=incremental.
    """
    from onlooker.feasibility import Experiment, Parameters, Stacking

    if blocks and not actions:
        domain: Domain = Stacking.read(blocks, height)
    elif actions and not blocks and height is None:
        domain = Parameters.read(actions)
    else:
        raise InputError("Say what can be tried, with either --blocks CSV (and --height) or --actions TOML.")
    Experiment.new(folder, domain, method=method, settings=pairs(settings or [], "--set"), seed=seed)
    result = {"folder": str(folder), "columns": list(domain.columns)}
    show(result, json, f"Started {folder}. Next: onlooker experiment ask {folder}")


@app.command(sort_key=1)
def ask(folder: Path, /, *, count: int = 10, more: bool = False, json: Json = False) -> None:
    """Say what to try, and draw each tower. While experiments are open, it shows those again.

    Args:
        folder: From `experiment new`.
        count: How many new experiments.
        more: Choose new ones even though some are open.
    """
    from onlooker.feasibility import Experiment
    from onlooker.feasibility.sheets import write_sheet

    experiment = Experiment(folder)
    trials, asked, lines = experiment.ask(count, more=more), [], []
    sheet = folder / f"experiments-{trials[0].number}-{trials[-1].number}.csv"
    if not sheet.exists():  # someone may be filling it in
        write_sheet(sheet, experiment.domain, trials)
    for trial in trials:
        title, picture = f"Experiment {trial.number}", folder / f"tower-{trial.number}.png"
        result, shown = _present(experiment.domain, trial.plan, title, picture)
        asked.append({"number": trial.number} | result)
        lines += [*shown, ""]
    show(
        {"experiments": asked, "sheet": str(sheet)},
        json,
        *lines,
        f"Say how many steps of each worked: onlooker experiment tell {folder} {trials[0].number}=all …",
        f"Or fill in the column worked, and use --csv {sheet}",
    )


@app.command(sort_key=2)
def tell(
    folder: Path,
    /,
    *outcomes: str,
    csv: Path | None = None,
    own: Path | None = None,
    correct: bool = False,
    json: Json = False,
) -> None:
    """Record outcomes: all that are given, or none.

    Args:
        folder: From `experiment new`.
        outcomes: NUMBER=STEPS, the steps that worked before one failed; or NUMBER=all; or NUMBER=skip.
        csv: Instead, a filled-in sheet from `ask`, or a table of experiment,succeeded.
        own: Instead, experiments that were not asked for, laid out like a sheet.
        correct: Replace outcomes that were told before.
    """
    from onlooker.feasibility import Experiment
    from onlooker.feasibility.sheets import add_from, tell_from, typed_outcomes

    if sum(map(bool, (outcomes, csv, own))) != 1:
        raise InputError("Give either outcomes, as in 1=all 2=3, or --csv FILE, or --own FILE.")
    experiment = Experiment(folder)
    if csv:
        news = tell_from(csv, experiment, correct)
    elif own:
        news = add_from(own, experiment, correct)
    else:
        typed = [(*pair, repr(each)) for each in outcomes for pair in pairs([each], "tell").items()]
        news = experiment.tell(typed_outcomes(typed, experiment), correct=correct)
    still_open = [trial.number for trial in experiment.trials() if not trial.told]
    show(
        {"recorded": news, "open": still_open},
        json,
        f"Recorded: {listed(map(str, news))}. Still open: {len(still_open)}.",
    )


@app.command(sort_key=3)
def status(folder: Path, /, *, csv: Path | None = None, save: Path | None = None, json: Json = False) -> None:
    """Plot learning and calibration, and say whether more experiments are worth it.

    Args:
        folder: From `experiment new`.
        csv: Also write every experiment and its outcome to this new file.
        save: Also save the model in this folder, for `onlooker.load`.
    """
    from onlooker.feasibility import Experiment
    from onlooker.feasibility.review import AHEAD, review
    from onlooker.feasibility.sheets import write_sheet
    from onlooker.reports.experiments import review_plot
    from onlooker.reports.sheets import save_picture

    experiment, plot = Experiment(folder), folder / "status.png"
    trials = experiment.trials()
    if csv and csv.exists():
        raise InputError(f"{csv} exists, so it is left alone. Choose another name.")
    model = experiment.model(trials)
    if save:
        model.save(save)
    if csv:
        write_sheet(csv, experiment.domain, trials)
    found, still_open = review(model), [trial.number for trial in trials if not trial.told]
    save_picture(review_plot(found), plot)
    whole, error = sum(trial.succeeded == len(trial.plan) for trial in trials), found.calibration_error
    gain = f"{AHEAD} more should take {100 * found.gain:.1f} points off the doubt."
    verdict = f"More experiments are no longer worth it: {gain}" if found.enough else f"Go on: {gain}"
    verdict = verdict if found.telling else "Go on: too few steps have worked, or too few have failed, to judge."
    show(
        {"outcomes": len(model.outcomes), "worked": whole, "open": still_open, "doubt": found.doubts[-1]}
        | {"calibration_error": error, "enough": found.enough, "plot": str(plot)},
        json,
        *table(
            [
                ("outcomes", f"{len(model.outcomes)}, of which {whole} worked to the end; {len(still_open)} open"),
                ("doubt", f"±{100 * found.doubts[-1]:.0f} points on the chance of a borderline plan"),
                (
                    "calibration",
                    "unknown so far" if error is None else f"forecasts were off by {100 * error:.1f} points",
                ),
                ("plot", plot),
            ]
        ),
        verdict,
    )


@app.command(sort_key=4)
def plan(
    folder: Path,
    /,
    *,
    objective: str,
    blocks: Path | None = None,
    length: int | None = None,
    planner: str | None = None,
    output: Annotated[Path | None, Output] = None,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Find the plan with the most chance × reward.

    Args:
        folder: From `experiment new`.
        objective: For towers: tallest, overhang or unsupported. Otherwise chance, a parameter's NAME, or least:NAME.
        blocks: Other blocks to build with.
        length: The number of steps. By default the best that experiments may have.
        planner: cross-entropy or monte-carlo.
        output: Where to draw a tower. By default a new file, tower.png.
    """
    from onlooker.feasibility import Experiment, Stacking

    model = Experiment(folder).model()
    if not len(model.outcomes):
        raise InputError(f"{folder} has no outcomes yet. Use `onlooker experiment ask` and `tell` first.")
    domain = model.domain
    if isinstance(domain, Stacking):
        domain = Stacking.read(blocks) if blocks else domain
        domain = Stacking(domain.blocks, length or min(model.domain.lengths[-1], len(domain.blocks)), domain.names)
    elif blocks or output:
        raise InputError("--blocks and --output are for experiments with towers.")
    best = model.plan(objective, domain=domain, length=length, planner=planner, seed=seed)
    title = f"Reward {best.reward:.4g} for {objective}, with a chance of {100 * best.chance:.0f}%"
    result, lines = _present(domain, best.steps, title, output or free_name(Path("tower.png")))
    show({"chance": best.chance, "reward": best.reward} | result, json, *lines)


def _present(domain: "Domain", plan: "np.ndarray", title: str, picture: Path) -> tuple[dict[str, Any], list[str]]:
    """A plan for JSON and for a person. A tower is drawn too."""
    from onlooker.feasibility import Stacking

    steps = domain.describe(plan)
    if not isinstance(domain, Stacking):
        rows = [[f"{each:.10g}" if isinstance(each, float) else each for each in step.values()] for step in steps]
        return {"steps": steps}, [title, *_numbered([list(steps[0]), *rows])]
    from onlooker.reports.experiments import instructions, tower_plot
    from onlooker.reports.sheets import save_picture

    save_picture(tower_plot(domain, plan, title), picture)
    lines = [f"{title}. In mm, from the bottom up; drawn in {picture}", *_numbered(instructions(domain, plan))]
    return {"steps": steps, "picture": str(picture)}, lines


def _numbered(rows: list[list[Any]]) -> list[str]:
    return table([[f"  {step or 'step'}", *row] for step, row in enumerate(rows)])
