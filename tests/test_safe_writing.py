"""A folder appears whole or not at all, and nothing that was there is lost."""

import errno
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from helpers import CONFIG, ROWS, command, contents, refusal, write_files

import evalreport
from evalreport.archive import checksums, staging

OLD = {"results.json": b"old", "report.html": b"old", "figures/old.svg": b"old"}
NEW = {"results.json": b"new", "report.html": b"new", "figures/new.svg": b"new"}
KILLED_AT_FIFTH_FILE = """
import itertools, os, signal
from evalreport.cli import main
calls = itertools.count(1)
os.fsync = lambda descriptor: next(calls) == 5 and os.kill(os.getpid(), signal.SIGKILL)
main()
"""


@pytest.fixture
def out(tmp_path):
    staging.publish(tmp_path / "out", OLD, force=False)
    return tmp_path / "out"


def without_sums(folder):
    return {name: content for name, content in contents(folder).items() if name != "SHA256SUMS"}


@pytest.mark.parametrize("earlier", [False, True])
def test_a_run_killed_while_it_writes(tmp_path, earlier):
    config = write_files(tmp_path, CONFIG, {"p.csv": ROWS})
    if earlier:
        staging.publish(tmp_path / "runs" / "out", OLD, force=False)
    before = contents(tmp_path / "runs" / "out")
    run = [sys.executable, "-c", KILLED_AT_FIFTH_FILE, "run", "config.yaml", "--out", "runs/out", "--force"]
    assert subprocess.run(run, cwd=tmp_path, check=False).returncode == -signal.SIGKILL
    assert (tmp_path / "runs" / "out").exists() == earlier
    assert contents(tmp_path / "runs" / "out") == before
    [left] = (tmp_path / "runs").glob(".evalreport-*")
    assert len(contents(left)) == 5 and checksums.faults(left)
    evalreport.evaluate(config).write(tmp_path / "runs" / "out", force=True)
    assert checksums.faults(tmp_path / "runs" / "out") == []


def test_a_full_disk_leaves_the_earlier_report(out, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    before = contents(out.parent)
    monkeypatch.setattr(os, "fsync", full)
    assert "No space left" in refusal(staging.publish, out, NEW, force=True)
    assert "No space left" in refusal(staging.publish, out.parent / "other", NEW, force=False)
    assert contents(out.parent) == before
    assert [path.name for path in out.parent.iterdir()] == ["out"]


def test_an_unwritable_place_is_a_message(out):
    assert "cannot write here" in refusal(staging.publish, out / "report.html" / "inside", NEW, force=False)
    assert "is a file" in refusal(staging.publish, out / "report.html", NEW, force=True)


@pytest.mark.parametrize("failing", range(8))
def test_a_failure_at_any_move_is_undone(out, monkeypatch, failing):
    (out / "notes.txt").write_text("mine")
    before, moves, real = contents(out), [], Path.replace

    def replace(source, destination):
        moves.append(source)
        if len(moves) == failing + 1:
            raise OSError(errno.EIO, os.strerror(errno.EIO))
        return real(source, destination)

    monkeypatch.setattr(Path, "replace", replace)
    refusal(staging.publish, out, NEW, force=True)
    assert contents(out) == before


def test_force_replaces_only_what_evalreport_wrote(out):
    assert "--force" in refusal(staging.publish, out, NEW, force=False)
    mine = {"notes.txt": b"mine", "figures/mine.svg": b"mine"}
    for name, content in mine.items():
        (out / name).write_bytes(content)
    (out / "report.html").write_bytes(b"edited")
    staging.publish(out, NEW, force=True)
    assert without_sums(out) == NEW | mine | {"report.edited.html": b"edited"}


def test_force_leaves_no_file_of_the_earlier_report(out):
    staging.publish(out, NEW, force=True)
    assert without_sums(out) == NEW
    assert [path.name for path in out.parent.iterdir()] == ["out"]


def test_an_out_that_holds_the_inputs_is_safe(tmp_path, run_cli):
    write_files(tmp_path, CONFIG, {"p.csv": ROWS})
    before = contents(tmp_path)
    status, printed = run_cli("run", "config.yaml", "--out", ".", "--force")
    assert (status, contents(tmp_path)) == (2, before)
    assert "'config.yaml'" in printed
    (tmp_path / "config.yaml").rename(tmp_path / "mine.yaml")
    assert [run_cli("run", "mine.yaml", "--out", ".", "--force")[0] for _ in range(2)] == [0, 0]
    assert ((tmp_path / "mine.yaml").read_text(), (tmp_path / "p.csv").read_text()) == (CONFIG, ROWS)


def test_names_in_the_checksums_lead_nowhere_else(out, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "kept.svg").write_text("mine")
    (out / "inputs").symlink_to(outside)
    digest = checksums.sha256(outside / "kept.svg")
    with (out / "SHA256SUMS").open("a") as sums:
        for name in ("inputs/../../outside/kept.svg", outside / "kept.svg", "inputs/kept.svg"):
            sums.write(f"{digest}  {name}\n")
    assert sum("not valid" in subject for _, subject in checksums.faults(out)) == 3
    staging.publish(out, NEW, force=True)
    assert contents(outside) == {"kept.svg": b"mine"}


@pytest.mark.parametrize("force", [False, True])
def test_writers_at_once_never_mix(tmp_path, force):
    def write(number):
        try:
            staging.publish(tmp_path / "out", dict.fromkeys(OLD, str(number).encode()), force=force)
        except evalreport.EvalReportError:
            return False
        return True

    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(write, range(16))) == (16 if force else 1)
    assert len(set(without_sums(tmp_path / "out").values())) == 1
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_two_runs_in_one_second_get_a_folder_each(tmp_path):
    write_files(tmp_path, CONFIG, {"p.csv": ROWS})
    one_second = os.environ | {"SOURCE_DATE_EPOCH": "1700000000"}
    with ThreadPoolExecutor(2) as pool:
        runs = [pool.submit(command, "run", "config.yaml", cwd=tmp_path, env=one_second) for _ in range(2)]
    assert [run.result().returncode for run in runs] == [0, 0]
    assert [checksums.faults(folder) for folder in (tmp_path / "reports").iterdir()] == [[], []]


class Killed(BaseException):
    """Every later change to the disk fails too, so nothing is undone."""


@pytest.mark.parametrize("last_move", range(8))
def test_a_run_killed_among_the_users_files_is_mended(out, monkeypatch, last_move):
    (out / "notes.txt").write_bytes(b"mine")
    (out / "report.html").write_bytes(b"edited")
    moves, real = [], Path.replace

    def replace(source, destination):
        moves.append(source)
        if len(moves) > last_move:
            raise Killed
        return real(source, destination)

    with monkeypatch.context() as patched, pytest.raises(Killed):
        patched.setattr(Path, "replace", replace)
        patched.setattr(staging.shutil, "rmtree", lambda *args, **kwargs: None)
        staging.publish(out, NEW, force=True)
    last = {"results.json": b"last", "report.html": b"last"}
    staging.publish(out, last, force=True)
    assert without_sums(out) == last | {"notes.txt": b"mine", "report.edited.html": b"edited"}


def test_publish_names_the_edited_files_that_it_kept(out):
    for expected in ("report.edited.html", "report.edited1.html"):
        (out / "report.html").write_bytes(b"edited")
        assert staging.publish(out, NEW, force=True) == [expected]
    assert staging.publish(out, NEW, force=True) == []


def test_files_of_file_managers_are_no_fault(tmp_path):
    (tmp_path / ".DS_Store").write_text("x")
    staging.publish(tmp_path, dict.fromkeys([*checksums.REQUIRED, "figures/a.svg"], b"x"), force=False)
    for name in ("figures/Thumbs.db", "desktop.ini", "._report.html", "notes.txt"):
        (tmp_path / name).write_text("x")
    assert checksums.faults(tmp_path) == [("extra", "notes.txt")]


def test_only_a_summary_may_lack_metrics_and_config(tmp_path):
    files = dict.fromkeys(["report.html", "report.md", "manifest.json", "results.json"], b"{}")
    staging.publish(tmp_path, files, force=False)
    assert checksums.faults(tmp_path) == [("missing", "config.yaml"), ("missing", "metrics.csv")]
    staging.publish(tmp_path, files | {"results.json": b'{"kind": "summary"}'}, force=True)
    assert checksums.faults(tmp_path) == []
