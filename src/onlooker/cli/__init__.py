"""The command line. Commands import the library only when they run, so that `--help` is quick."""

import os
import sys
import traceback
import warnings
from collections.abc import Callable, Sequence
from typing import Any

from cyclopts import App, CycloptsError, Parameter

from onlooker.cli import acting, data, evaluation, experiments, imitating, models, planning, routing, watching
from onlooker.errors import OnlookerError

MISTAKE, CRASH, INTERRUPTED = 2, 3, 130  # exit codes; a command returns 1 when its answer is no

app = App(
    name="onlooker",
    help="Teach a robot from recordings, in minutes, on a laptop CPU.",
    help_format="plaintext",
    default_parameter=Parameter(negative=()),
    result_action="return_value",
)
COMMANDS: list[Callable[..., int | None]] = [
    acting.demo,
    data.inspect,
    data.convert,
    data.record,
    models.train,
    evaluation.evaluate,
    evaluation.objects,
    planning.plan,
    planning.states,
    imitating.imitate,
    routing.route,
    watching.watch,
    watching.accept,
    watching.recalibrate,
    acting.run,
    acting.practise,
]
for _position, _command in enumerate(COMMANDS):
    app.command(_command, sort_key=_position)
app.command(experiments.app)


def main(arguments: Sequence[str] | None = None) -> None:
    # PyTorch's threads spin while they wait for each other, which is slow whenever another program takes a core.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    with warnings.catch_warnings():
        warnings.showwarning = _show_warning
        try:
            code = app(arguments, exit_on_error=False, print_error=False)
        except (OnlookerError, CycloptsError, OSError) as error:
            print(f"error: {error}", file=sys.stderr)
            code = MISTAKE
        except KeyboardInterrupt:
            print("Interrupted. Any training resumes if you run the same command again.", file=sys.stderr)
            code = INTERRUPTED
        except Exception:  # Python's own exit code would be 1, which means an alarm
            traceback.print_exc()
            code = CRASH
    sys.exit(code or 0)


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    print(f"warning: {message}", file=sys.stderr)
