"""No output harms an input or a stranger's file, and damage does not pass unseen."""

import errno
import os
from pathlib import Path

import pytest

import abm
from abm.cli.arguments import Changes, input_files
from abm.files import BLANK_CHECKSUM, check_folder, check_outputs, fill_folder, read_checked, with_checksum


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_an_input_is_known_under_any_name(tmp_path, link):
    (tmp_path / "edges.csv").write_text("a,b")
    link(tmp_path / "edges.csv", tmp_path / "alias.csv")
    with pytest.raises(abm.AbmError, match="already reads"):
        check_outputs([tmp_path / "edges.csv"], [tmp_path / "alias.csv"])


def test_a_destination_is_tried_and_nothing_is_left(tmp_path):
    check_outputs([tmp_path / "new/deep/out.csv", None])
    assert not contents(tmp_path)
    (tmp_path / "file").touch()
    for path in (tmp_path / "file/out.csv", tmp_path):
        with pytest.raises(abm.AbmError, match="Cannot save"):
            check_outputs([path])


def test_every_file_that_a_command_line_names_is_an_input(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = ["e.csv", "likes.csv", "people.csv", "mine.py", "w.safetensors", "a.bin", "agent.py"]
    for name in names:
        Path(name).touch()
    Path("s.toml").write_text('network = "e.csv"')
    changes = Changes(preferences=Path("likes.csv"), others=["users=people.csv"])
    found = input_files("s.toml", changes, 'mine.py:Mine:checkpoint=w.safetensors:more=["a.bin"]', "agent.py", None)
    assert set(map(str, found)) == {"s.toml", *names}


def test_a_folder_loses_only_what_was_put_there_and_is_unchanged(tmp_path):
    fill_folder(tmp_path, {"table": b"1", "figure": b"1", "edited": b"1"})
    (tmp_path / "edited").write_text("mine now")
    with pytest.raises(abm.AbmError, match="would replace edited"):
        fill_folder(tmp_path, {"table": b"2", "edited": b"2"})
    with pytest.raises(abm.AbmError, match="already reads"):
        check_folder(tmp_path, ["table"], [tmp_path / "figure"])
    fill_folder(tmp_path, {"table": b"3"})
    assert {path.name: path.read_text() for path in tmp_path.glob("[!.]*")} == {"table": "3", "edited": "mine now"}


def test_a_full_disk_leaves_a_folder_as_it_was(tmp_path, monkeypatch):
    fill_folder(tmp_path, {"table": b"1", "figure": b"1", "other": b"1"})
    before, room = contents(tmp_path), [1]

    def fsync(descriptor):
        if not room:
            raise OSError(errno.ENOSPC, "No space left on device")
        room.pop()

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(abm.AbmError, match="No space left"):
        fill_folder(tmp_path, {"table": b"2", "figure": b"2"})
    assert contents(tmp_path) == before


def test_a_flipped_bit_is_found_anywhere_but_in_the_checksums_own_label(tmp_path):
    content, path = with_checksum(f"before {BLANK_CHECKSUM} after".encode()), tmp_path / "file"
    for place in [*range(7), *range(len(content) - 6, len(content))]:
        path.write_bytes(content[:place] + bytes([content[place] ^ 1]) + content[place + 1 :])
        with pytest.raises(ValueError, match="checksum"):
            read_checked(path)
    for whole in (content, b"an older file, with none"):
        path.write_bytes(whole)
        assert read_checked(path) == whole
