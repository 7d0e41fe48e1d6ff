"""Commands about alarms."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter, validators

from onlooker.cli.shared import EVERYTHING, Json, Output, Selection, load_part, show, table
from onlooker.errors import InputError, listed
from onlooker.files import free_name

if TYPE_CHECKING:
    from onlooker.monitoring import Verdict

MOST_LINES = 30  # of events; events.csv has all


def watch(
    model: Path,
    recording: Path | None = None,
    /,
    *,
    camera: str | None = None,
    output: Annotated[Path | None, Output] = None,
    seconds: Annotated[float | None, Parameter(validator=validators.Number(gt=0))] = None,
    until_alarm: bool = False,
    no_video: bool = False,
    selection: Selection = EVERYTHING,
    json: Json = False,
) -> int:
    """Look for anything unusual in a recording or through a live camera. Exits with 1 if there was an alarm.

    Args:
        model: An agent or a monitor.
        recording: A LeRobot dataset, a video, a folder of videos, or folders of frames.
        camera: Watch live instead, until Ctrl-C: a number such as 0, a device, or a stream's address.
        output: A new or empty folder for the videos, timelines and events.csv. By default a new one, watch.
        seconds: With --camera, stop after so long.
        until_alarm: With --camera, stop at the first alarm.
        no_video: Write no videos, which is faster.
    """
    from onlooker.workflows.watch import watch_camera, watch_recording

    def announce(time: float, verdict: "Verdict") -> None:
        print(f"alarm at {time:.1f} s: {verdict}", file=sys.stderr, flush=True)

    if (recording is None) == (camera is None):
        raise InputError("Give either a recording, or a live camera as in --camera 0.")
    if (recording and (seconds or until_alarm)) or (camera and selection != EVERYTHING):
        raise InputError("--seconds and --until-alarm go with --camera; the selection options go with a recording.")
    monitor, output = load_part(model, "monitor")[1], output or free_name(Path("watch"))
    if recording:
        rows = watch_recording(monitor, selection.open(recording), output, video=not no_video)
    else:
        rows = watch_camera(
            monitor,
            str(camera),
            output,
            announce=announce,
            seconds=seconds,
            until_alarm=until_alarm,
            video=not no_video,
        )
    show(
        {"alarm": bool(rows), "events": rows, "calibration": asdict(monitor.calibration), "output": str(output)},
        json,
        *(table([list(rows[0]), *(list(row.values()) for row in rows[:MOST_LINES])]) if rows else []),
        f"Events: {len(rows) or 'none'}. Results are in {output}.",
        f"For comparison, {monitor.calibration}.",
    )
    return int(bool(rows))


def accept(
    model: Path,
    recording: Path,
    /,
    *,
    output: Annotated[Path, Output],
    selection: Selection = EVERYTHING,
    json: Json = False,
) -> None:
    """Teach a monitor that these runs are normal too. It keeps all that it knew.

    Args:
        model: An agent or a monitor.
        recording: The runs to accept. Choose among them with --episodes.
        output: The folder of the model that results. It may be the same model, which is then replaced.
    """
    from onlooker.learning.saving import check_target

    check_target(output)
    (whole, monitor), runs = load_part(model, "monitor"), selection.open(recording)
    monitor.accept(runs)
    whole.save(output)
    ids = [run.id for run in runs]
    show({"model": str(output), "accepted": ids}, json, f"Accepted as normal: {listed(ids)}. Saved in {output}.")


def recalibrate(
    model: Path,
    recording: list[Path],
    /,
    *,
    output: Annotated[Path, Output],
    false_alarms: str | None = None,
    selection: Selection = EVERYTHING,
    json: Json = False,
) -> None:
    """Set a monitor's threshold anew, by good runs that are driven as those to come will be, such as a policy's own.

    Args:
        model: An agent or a monitor.
        recording: The good runs, as one or more recordings.
        output: The folder of the model that results. It may be the same model, which is then replaced.
        false_alarms: As for `train`. By default the rate that was last asked for.
    """
    from onlooker.learning.saving import check_target

    check_target(output)
    whole, monitor = load_part(model, "monitor")
    monitor.recalibrate(selection.open(recording), false_alarms)
    whole.save(output)
    result = {"model": str(output), "calibration": asdict(monitor.calibration)}
    show(result, json, f"Now {monitor.calibration}. Saved in {output}.")
