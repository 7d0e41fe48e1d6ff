import os
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest

from onlooker.errors import InputError, OnlookerError
from onlooker.recordings import cache, cache_folder, cached_array

FILL = "from onlooker.recordings import cached_array; import os, time; a = cached_array('k', (99999,), 'u1', {})"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("ONLOOKER_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def fetch(key, value, size=100_000):
    return cached_array(key, (size,), np.uint8, lambda out: out.fill(value))


def test_an_array_is_made_once_and_is_private_and_read_only(folder):
    assert (fetch("a", 1)[-1], fetch("a", 2)[-1], fetch("b", 3)[-1], fetch("a", 4, size=5)[-1]) == (1, 1, 3, 4)
    assert not fetch("a", 1).flags.writeable
    assert all(path.stat().st_mode & 0o077 == 0 for path in [folder, *folder.iterdir()])


def test_a_file_that_was_cut_short_is_made_again(folder):
    fetch("a", 1)
    os.truncate(next(folder.iterdir()), 10)
    assert fetch("a", 2)[-1] == 2


def test_a_killed_process_leaves_nothing_that_is_read():
    assert subprocess.run([sys.executable, "-c", FILL.format("lambda out: os._exit(9)")]).returncode == 9
    assert fetch("k", 5, 99999).min() == 5


def test_two_processes_can_fill_the_same_array(folder):
    script = FILL.format("lambda out: (time.sleep(0.3), out.fill(7))") + "; assert a.min() == 7"
    processes = [subprocess.Popen([sys.executable, "-c", script]) for _ in range(2)]
    assert [process.wait() for process in processes] == [0, 0]
    assert len(list(folder.iterdir())) == 1


def test_the_cap_evicts_what_was_used_longest_ago_and_only_our_files(folder, monkeypatch):
    monkeypatch.setenv("ONLOOKER_CACHE_GB", "0.00035")
    (cache_folder() / "thesis.onlooker").write_bytes(bytes(10**6))
    held = {key: fetch(key, 1) for key in "abc"}
    for path in folder.iterdir():
        os.utime(path, (0, 0))
    fetch("a", 2), fetch("c", 2), fetch("d", 2)
    assert len(list(folder.iterdir())) == 4
    assert (folder / "thesis.onlooker").exists()
    assert [fetch(key, 3)[0] for key in "acdb"] == [1, 1, 2, 3]
    assert held["b"].max() == 1
    with pytest.raises(InputError, match="ONLOOKER_CACHE_GB"):
        fetch("huge", 1, 10**6)


def test_many_arrays_need_no_file_descriptors_and_one_scan(monkeypatch):
    scans = []
    monkeypatch.setattr(cache, "_evict", lambda *arguments, **_: scans.append(arguments))
    before = len(list(Path("/dev/fd").iterdir()))
    held = [fetch(str(number), number) for number in range(100)]
    assert len(list(Path("/dev/fd").iterdir())) < before + 5
    assert [array[-1] for array in held] == list(range(100))
    assert len(scans) == 1


@pytest.mark.parametrize("text", ["lots", "0", "nan"])
def test_a_cap_that_is_no_size_is_refused(monkeypatch, text):
    monkeypatch.setenv("ONLOOKER_CACHE_GB", text)
    with pytest.raises(InputError, match="positive number of gigabytes"):
        fetch("a", 1)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux reserves the space")
def test_a_full_disk_is_named_and_leaves_nothing(folder, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(OnlookerError, match=r"No space.*ONLOOKER_CACHE"):
        patch.setattr(os, "posix_fallocate", Mock(side_effect=OSError(28, "No space left on device")))
        fetch("a", 1)
    assert not any(folder.iterdir()) and fetch("a", 2)[-1] == 2
