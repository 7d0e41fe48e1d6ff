"""How well a monitor tells labelled spans from the rest."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.special import bdtrc

from onlooker.data.observations import read_vectors
from onlooker.monitoring import Monitor, Roc, roc
from onlooker.monitoring.runs import conformed
from onlooker.progress import track
from onlooker.recordings import Episode, Recording, fit_size
from onlooker.recordings.spans import flags_of, read_spans
from onlooker.recordings.timing import latest
from onlooker.workflows.score import Score

SIGNIFICANCE = 0.01  # at which more alarms than the calibration promises fail the monitor
BASELINE = "the change since the last frame"


def labels_for(selected: Recording, table: Path, whole: Recording) -> list[np.ndarray]:
    """A flag a step of `selected`, which may be resampled or cut from `whole`, the recording that the table labels."""
    flags = {episode.id: (episode, own) for episode, own in zip(whole, flags_of(read_spans(table), whole), strict=True)}
    sources = (flags.get(episode.id) or flags[episode.id.rpartition(".")[0]] for episode in selected)
    return [own[latest(source.timestamps, e.timestamps)] for e, (source, own) in zip(selected, sources, strict=True)]


def score_monitor(
    monitor: Monitor, runs: Sequence[Episode], abnormal: Sequence[np.ndarray] | None
) -> tuple[list[Score], dict[str, Roc]]:
    """False alarms in the runs without a label and, given labels, the ROC curve over all frames together."""
    scores = [np.array([verdict.score for *_, verdict in monitor.follow(run)]) for run in track(runs, "Watching")]
    clean = [each.max() > 1 for at, each in enumerate(scores) if abnormal is None or not abnormal[at].any()]
    measure = f"share of {len(clean)} normal runs that alarm"
    found = [Score("monitor", measure, float(np.mean(clean)), "its calibration", monitor.false_alarms)] if clean else []
    if clean and bdtrc(sum(clean) - 1, len(clean), monitor.false_alarms) < SIGNIFICANCE:
        advice = "Teach it those runs with `onlooker accept` if they are normal, or record more like them."
        found = [found[0].reject_if(True, f"{sum(clean)} of {len(clean)} runs without a known fault alarm.", advice)]
    if abnormal is None:
        return found, {}
    flags = np.concatenate(abnormal)
    own, trivial = roc(flags, np.concatenate(scores)), roc(flags, np.concatenate([_change(monitor, r) for r in runs]))
    found += [
        Score("monitor", "AUROC", own.auroc, BASELINE, trivial.auroc),
        Score("monitor", "EER", own.eer, BASELINE, trivial.eer),
    ]
    return found, {"monitor": own, "baseline": trivial}


def _change(monitor: Monitor, run: Episode) -> np.ndarray:
    run, stream = conformed(run, monitor.card), monitor.card.streams["observation"][0]
    camera = stream.kind == "picture"
    values = run.pictures(stream.name, fit_size(stream.shape, 32)) if camera else read_vectors(run, [stream])
    flat = values.reshape(len(run), -1).astype(np.float32)
    return np.abs(np.diff(flat, axis=0, prepend=flat[:1])).mean(1)
