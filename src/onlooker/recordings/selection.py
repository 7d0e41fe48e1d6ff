"""Choosing episodes by id and streams by name."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from onlooker.errors import InputError, listed
from onlooker.recordings.episode import Episode, Stream, Vectors


def split_names(names: str | int | Iterable[str | int], option: str) -> list[str]:
    """The items of a list, or of text such as "1,4,10-20"."""
    items = _split(names) if isinstance(names, str) else names if isinstance(names, Iterable) else [names]
    if not (cleaned := [text for item in items if (text := str(item).strip())]):
        raise InputError(f"{option} is empty. Name at least one, or leave the option out.")
    return cleaned


def _split(text: str) -> list[str]:
    """The commas between a ROS topic's fields, as in /cmd_vel:linear.x,angular.z, part nothing."""
    items: list[str] = []
    for item in map(str.strip, text.split(",")):
        if items and re.match(r"/[^:]*:", items[-1]) and not item.startswith("/"):
            items[-1] += f",{item}"
        else:
            items.append(item)
    return items


def choose_episodes(ids: Sequence[str], names: Iterable[str], source: object) -> list[str]:
    """The ids that `names` pick, in the source's order. A number or range also picks ids such as run07."""
    numbers = {id: int(found[0]) for id in ids if len(found := re.findall(r"\d+", id)) == 1}
    known, chosen = set(ids), set()
    for name in names:
        found = [name] if name in known else []
        if not found and (bounds := re.fullmatch(r"(\d{1,30})(?:\s*[-–]\s*(\d{1,30}))?", name)):
            found = [id for id, number in numbers.items() if int(bounds[1]) <= number <= int(bounds[2] or bounds[1])]
            if len({numbers[id] for id in found}) < len(found):
                raise InputError(f"Episode {name!r} of {source} could mean any of {listed(found)}. Give whole ids.")
        if not found:
            raise InputError(f"{source} has no episode {name!r}. Its episodes are: {listed(ids)}.")
        chosen.update(found)
    return [id for id in ids if id in chosen]


def usual_streams(episodes: Sequence[Episode]) -> tuple[dict[str, Stream], Counter[str]]:
    """Each stream as most episodes have it, and the number of episodes that have it at all."""
    forms: dict[str, Counter[Stream]] = defaultdict(Counter)
    for episode in episodes:
        for name, stream in episode.streams.items():
            forms[name][stream] += 1
    usual = {name: counts.most_common(1)[0][0] for name, counts in forms.items()}
    return usual, Counter({name: counts.total() for name, counts in forms.items()})


def choose_streams(
    episodes: Sequence[Episode], names: Sequence[str] | None, source: object
) -> tuple[dict[str, Stream], dict[str, str]]:
    """The streams that the recording will have, and the reason for each that is dropped."""
    usual, counts = usual_streams(episodes)
    dropped = {name: why for episode in episodes[::-1] for name, why in episode.absent.items() if name not in usual}
    if names is None:
        # A few tables with an extra column must not cost all the other episodes.
        for name, stream in usual.items():
            if stream.kind == "vector" and 2 * counts[name] < len(episodes):
                dropped[name] = f"Only {counts[name]} of {len(episodes)} episodes have it."
        return {name: stream for name, stream in usual.items() if name not in dropped}, dropped
    spellings = {name.casefold(): name for name in [*dropped, *usual]}
    chosen = [name if name in usual else spellings.get(name.casefold(), name) for name in names]
    for name in chosen:
        if name in dropped:
            raise InputError(f"No episode of {source} has {name!r}. {dropped[name]} Choose other streams.")
        if name not in usual:
            raise InputError(f"{source} has no stream {name!r}. Its streams are: {listed([*usual, *dropped])}.")
    return {name: usual[name] for name in chosen}, {}


def check_streams(episode: Episode, streams: dict[str, Stream]) -> Episode:
    """The episode with exactly these streams, or an error that says why it lacks one."""
    own = episode.streams
    for name, stream in streams.items():
        if name not in own:
            raise InputError(episode.absent.get(name) or f"It has no stream {name!r}, which other episodes have.")
        if stream.kind == "vector" and own[name].shape != stream.shape:
            raise InputError(f"Its {name!r} has {own[name].shape[0]} values a step, not {stream.shape[0]}.")
        if stream.columns and own[name].columns not in ((), stream.columns):
            if sorted(own[name].columns) != sorted(stream.columns):
                raise InputError(
                    f"Its {name!r} has the columns {listed(own[name].columns)}, not {listed(stream.columns)}."
                )
            in_order = episode[name][:, [own[name].columns.index(column) for column in stream.columns]]
            episode = replace(episode, contents={**episode.contents, name: Vectors.of(in_order, stream.columns)})
    return episode.only(streams)
