"""A bag as an episode. Each step is a frame of its busiest camera, with the latest message of every other topic."""

from array import array
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from natsort import natsorted

from onlooker.errors import InputError, listed
from onlooker.recordings.episode import Episode, Vectors
from onlooker.recordings.formats.columns import StoredPictures, contents_of, episode_of, extra
from onlooker.recordings.formats.ros.bag import SUFFIXES, Bag, decode, is_folder_of_one
from onlooker.recordings.formats.ros.messages import CAMERAS, JOINTS, numbers_of, picture_of
from onlooker.recordings.formats.source import Source, Wanted, entries, files_of
from onlooker.recordings.frames import Frames
from onlooker.recordings.identity import digest
from onlooker.recordings.timing import NOTICEABLE, latest

RARE = 0.1  # of the main camera's frames, below which pictures are such things as a map
# Only by name, since they describe the setup or the software, and not the run.
UNASKED = "CameraInfo", "TFMessage", "Log", "ParameterEvent", "Clock", "PointCloud2", "DiagnosticArray", "String"


class Topic(NamedTuple):
    kind: str
    times: np.ndarray  # in nanoseconds, as its messages were recorded
    fields: dict[str, tuple[array, array]]  # the messages that have each, and its values in them


def read(path: Path) -> Source | None:
    folders = [each for each in (entries(path) if path.is_dir() else ()) if is_folder_of_one(each)]
    if not (bags := [path] if is_folder_of_one(path) else folders + files_of(path, SUFFIXES)):
        return None
    extra("rosbags", "ros", path)
    stems = Counter(bag.stem for bag in bags)
    ids = [bag.name if bag.is_dir() or stems[bag.stem] > 1 else bag.stem for bag in bags]
    return Source({id: partial(_episode, id, bag) for id, bag in zip(ids, bags, strict=True)})


def _episode(id: str, path: Path, wanted: Wanted) -> Episode:
    bag = Bag(path)
    topics, absent = _topics(bag, None if wanted is None else {name.partition(":")[0] for name in wanted})
    spelled, owners = {name.casefold(): name for name in topics}, {name: name for name in topics if wanted is None}
    for name, colon, fields in (name.partition(":") for name in wanted or ()):
        if name not in spelled:
            why = next((why for topic, why in absent.items() if topic.casefold() == name), "")
            raise InputError(f"{path} has no stream {name!r}. {why or f'Its topics are: {listed(topics | absent)}.'}")
        owners[spelled[name] + colon + fields] = spelled[name]
    streams, unread = contents_of({name: partial(_stream, bag, name, topics[owners[name]]) for name in owners})
    if not streams:
        raise InputError(f"{path} has no pictures or numbers that can be read. {next(iter(unread.values()), '')}")
    origin = min(int(topics[owners[name]].times[0]) for name in streams)
    times = {name: (topics[owners[name]].times[first:] - origin) / 1e9 for name, (_, first) in streams.items()}
    cameras = [name for name, (content, _) in streams.items() if isinstance(content, Frames)]
    lead = times[max(sorted(cameras or streams), key=lambda name: len(times[name]))]
    for name in list(streams) if wanted is None and len(lead) > 1 else ():
        if times[name][0] > lead[len(lead) // 2] or (name in cameras and len(times[name]) < RARE * len(lead)):
            absent[name] = "It comes seldom, or only in the second half of the bag. Name it in streams to have it."
            del streams[name]
    steps = np.unique(lead[lead >= (start := max(times[name][0] for name in streams))])
    for own in (times[name] for name in cameras if name in streams and len(times[name]) > 1):
        # A number holds until the next comes, but a camera that is silent shows nothing.
        steps = steps[steps - own[latest(own, steps)] <= max(NOTICEABLE, 2 * np.median(np.diff(own)))]
    lost = np.ptp(lead) * (1 - len(steps) / len(np.unique(lead)))
    remark = f"{lost:.1f} s lack one of its topics, and are left out." if lost > NOTICEABLE else ""
    steps = steps if len(steps) else np.array([start])
    joined = {name: content[first + latest(times[name], steps)] for name, (content, first) in streams.items()}
    return episode_of(id, steps, joined, absent=absent | unread, remark=remark)


def _topics(bag: Bag, wanted: set[str] | None) -> tuple[dict[str, Topic], dict[str, str]]:
    """In one pass: the times of every message, and all numbers. And why other topics are left out."""
    times: dict[str, array] = defaultdict(partial(array, "q"))
    fields: dict[str, dict[str, tuple[array, array]]] = defaultdict(
        lambda: defaultdict(lambda: (array("q"), array("d")))
    )
    with bag.reading() as reader:
        bag.check_whole(reader)
        chosen, absent, counts = [], {}, Counter[str]()
        for each in (each for each in reader.connections if each.msgcount):
            if wanted is not None and each.topic.casefold() not in wanted:
                absent[each.topic] = "It was not asked for."
            elif each.msgtype not in reader.typestore.fielddefs:
                absent[each.topic] = f"The bag does not define its type {each.msgtype}."
            elif wanted is not None or each.msgtype.rpartition("/")[2] not in UNASKED:
                chosen.append(each)
                counts[each.topic] += each.msgcount
        if not chosen and wanted is None:
            kinds = listed(f"{each.topic} ({each.msgtype})" for each in reader.connections)
            raise InputError(
                f"None of the {reader.message_count} messages in {bag.path} is a picture or a reading: {kinds}."
            )
        for connection, time, raw in reader.messages(chosen) if chosen else ():
            if connection.msgtype not in CAMERAS:
                for name, value in numbers_of(decode(reader, raw, connection.msgtype)).items():
                    rows, values = fields[connection.topic][name]
                    rows.append(len(times[connection.topic]))
                    values.append(value)
            times[connection.topic].append(time)
    for topic, count in counts.items():
        if len(times[topic]) != count:
            raise InputError(
                f"Only {len(times[topic])} of {count} messages of {topic} in {bag.path} can be read. Reindex it."
            )
    return {each.topic: Topic(each.msgtype, np.array(times[each.topic]), fields[each.topic]) for each in chosen}, absent


def _stream(bag: Bag, name: str, topic: Topic) -> tuple[Frames | Vectors, int]:
    """A row for each message, and the first by which every field has come.

    A field that a message lacks is NaN. But a joint keeps its last value, since several nodes may share the topic.
    """
    (own, _, asked), rows, place = name.partition(":"), np.arange(len(topic.times)), f"{name} in {bag.path}"
    if topic.kind in CAMERAS:

        def pictures(rows: np.ndarray) -> np.ndarray:
            found = [picture_of(message, place) for message in bag.messages(own, topic.times, rows)]
            if len({picture.shape for picture in found}) > 1:
                raise InputError(f"The pictures of {place} change their size. Cut the bag there.")
            return np.array(found)

        return Frames(StoredPictures(pictures, len(rows), name, bag.path, digest(bag.stamps)), rows), 0
    columns, joints = [], topic.kind == JOINTS
    for prefix in asked.split(",") if asked else ["position" if joints else ""]:
        if not (found := [each for each in topic.fields if not prefix or f"{each.lower()}.".startswith(f"{prefix}.")]):
            raise InputError(f"{place} has no numbers under {prefix!r}. Its fields are: {listed(topic.fields)}.")
        columns += natsorted(found) if joints else found
    fields = [topic.fields[column] for column in columns]
    values = np.full((len(rows), len(fields)), np.nan)
    for column, (at, each) in zip(values.T, fields, strict=True):
        if joints:
            column[at[0] :] = np.repeat(each, np.diff(at, append=len(rows)))
        else:
            column[at] = each
    names = tuple(column.removeprefix("position.") if joints else column for column in columns)
    return Vectors.of(values, names), max(at[0] for at, _ in fields)
