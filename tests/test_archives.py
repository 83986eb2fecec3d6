"""Provenance, and verifying and redrawing a folder later."""

import getpass
import hashlib
import json
import os
import shutil
import socket
import subprocess
from pathlib import Path

import pytest
from helpers import CONFIG, ROWS, command, contents, refusal, write_files

import evalreport
from evalreport.archive import checksums
from evalreport.archive.differences import differences
from evalreport.results import METHODS_REVISION

STORED = sorted((Path(__file__).parent / "stored").iterdir())
FILES = [*checksums.REQUIRED, "figures/roc.svg", "inputs/p.csv"]


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    project = tmp_path_factory.mktemp("project")
    results = evalreport.evaluate(write_files(project, CONFIG, {"p.csv": ROWS}))
    results.write(project / "reports" / "linked")
    results.write(project / "whole", with_inputs=True)
    return project


@pytest.fixture
def project(written, tmp_path):
    """Two reports and their inputs, moved from where they were written."""
    return shutil.copytree(written, tmp_path / "moved")


def reseal(folder):
    digests = {name: checksums.sha256(folder / name) for name in checksums.files_in(folder) if name != "SHA256SUMS"}
    (folder / "SHA256SUMS").write_bytes(checksums.format_sums(digests))


def edit(path, old, new):
    text = path.read_text("utf-8")
    assert old in text
    path.write_text(text.replace(old, new), "utf-8")


def test_the_manifest_records_inputs_and_versions(project):
    manifest = json.loads((project / "reports" / "linked" / "manifest.json").read_text())
    digest = hashlib.sha256(ROWS.encode()).hexdigest()
    assert manifest["inputs"] == [
        {"name": "p.csv", "size": len(ROWS), "rows": 5, "sha256": digest, "path": "../../p.csv"}
    ]
    assert {"evalreport", "numpy", "scikit-learn"} <= set(manifest["versions"])
    assert digest in (project / "whole" / "report.html").read_text("utf-8")
    assert "resamples: 2000" in (project / "whole" / "config.yaml").read_text()


@pytest.mark.skipif(not shutil.which("sha256sum"), reason="sha256sum is not on PATH")
def test_sha256sum_reads_the_checksums(project):
    done = subprocess.run(["sha256sum", "-c", "SHA256SUMS"], cwd=project / "whole", capture_output=True, check=True)
    assert done.stdout.count(b": OK") == len(contents(project / "whole")) - 1


@pytest.mark.skipif(not shutil.which("git"), reason="git is not on PATH")
def test_the_commit_and_whether_it_was_dirty(tmp_path):
    def git(*arguments):
        identity = ["-c", "user.name=t", "-c", "user.email=t@example.invalid", "-c", "commit.gpgsign=false"]
        return subprocess.run(["git", *identity, *arguments], cwd=tmp_path, capture_output=True, text=True, check=True)

    def recorded():
        folder = evalreport.evaluate(config).write(tmp_path / "out", force=True)
        return json.loads((folder / "manifest.json").read_text())["git"]

    config = write_files(tmp_path, CONFIG, {"p.csv": ROWS})
    for arguments in (["init"], ["add", "."], ["commit", "-m", "first"]):
        git(*arguments)
    commit = git("rev-parse", "HEAD").stdout.strip()
    assert recorded() == {"commit": commit, "dirty": False}
    config.write_text(CONFIG + "seed: 1\n")
    assert recorded() == {"commit": commit, "dirty": True}


def test_no_place_user_or_host_enters_the_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(getpass, "getuser", lambda: "private")
    monkeypatch.setattr(socket, "gethostname", lambda: "private")
    config = CONFIG.replace("p.csv", str(tmp_path / "private data" / "p.csv")) + "report: {figures: [pdf, png]}"
    write_files(tmp_path, "", {"private data/p.csv": ROWS, "private configs/a.yaml": config})
    folder = evalreport.evaluate(tmp_path / "private configs" / "a.yaml").write(tmp_path / "private reports")
    assert [name for name, data in contents(folder).items() if b"private" in data or bytes(tmp_path) in data] == []


def test_the_same_inputs_give_the_same_bytes(tmp_path):
    for name, threads in (("first", "1"), ("second", "2")):
        fixed = {"SOURCE_DATE_EPOCH": "1700000000", "PYTHONHASHSEED": threads, "OPENBLAS_NUM_THREADS": threads}
        done = command("demo", "--out", name, cwd=tmp_path, env=os.environ | fixed)
        assert done.returncode == 0, done.stderr
    assert contents(tmp_path / "first") == contents(tmp_path / "second")
    assert "2023-11-14T22:13:20Z" in (tmp_path / "first" / "report.html").read_text("utf-8")


@pytest.mark.parametrize("name", FILES)
def test_verify_names_a_changed_or_missing_file(project, run_cli, name):
    with (project / "whole" / name).open("ab") as file:
        file.write(b" ")
    status, printed = run_cli("verify", "moved/whole")
    assert (status, printed.splitlines()[:-1]) == (3, [f"changed: {name}"])
    (project / "whole" / name).unlink()
    status, printed = run_cli("verify", "moved/whole")
    assert (status, printed.splitlines()[:-1]) == (3, [f"missing: {name}"])


def test_verify_names_extra_files_and_lost_checksums(project, run_cli):
    (project / "whole" / "figures" / "mine.svg").touch()
    assert "extra: figures/mine.svg" in run_cli("verify", "moved/whole")[1]
    (project / "whole" / "SHA256SUMS").write_text("")
    assert "does not list results.json" in run_cli("verify", "moved/whole")[1]
    (project / "whole" / "SHA256SUMS").unlink()
    assert run_cli("verify", "moved/whole")[0] == 3
    assert run_cli("verify", "moved")[0] == 3  # it holds a config.yaml
    assert run_cli("verify", "nowhere")[0] == 2


def test_recompute_finds_the_inputs(project, tmp_path, run_cli):
    assert run_cli("verify", "moved/reports/linked", "--recompute")[0] == 0
    for name in ("whole", "reports/linked"):
        shutil.move(project / name, tmp_path / Path(name).name)
    assert run_cli("verify", "whole", "--recompute")[0] == 0
    status, printed = run_cli("verify", "linked", "--recompute")
    assert status == 3
    assert "missing input: p.csv" in printed and "--inputs" in printed
    assert run_cli("verify", "linked", "--recompute", "--inputs", "moved")[0] == 0


def test_recompute_notices_a_changed_input(project, run_cli):
    edit(project / "p.csv", "0.9", "0.95")
    assert run_cli("verify", "moved/reports/linked")[0] == 0
    status, printed = run_cli("verify", "moved/reports/linked", "--recompute")
    assert (status, printed.splitlines()[0]) == (3, "changed input: p.csv")


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ('"value":0.6666666666666666', '"value":0.6667', "0.6667 stored"),
        ('"code":"small_sample"', '"code":"imbalance"', "notes"),
        ('"prevalence":0.6', '"prevalence":0.5', "curves"),
    ],
)
def test_recompute_notices_an_edit_under_fresh_checksums(project, run_cli, old, new, named):
    edit(project / "whole" / "results.json", old, new)
    reseal(project / "whole")
    assert run_cli("verify", "moved/whole")[0] == 0
    status, printed = run_cli("verify", "moved/whole", "--recompute")
    assert status == 3
    assert named in printed


def test_fitted_models_are_recomputed(run_cli):
    assert run_cli("demo", "overfitting", "--out", "out")[0] == 0
    assert run_cli("verify", "out", "--recompute")[0] == 0


def test_render_draws_the_same_report_without_inputs(project, tmp_path, run_cli):
    (project / "p.csv").unlink()
    assert run_cli("render", "moved/reports/linked", "--out", "again")[0] == 0
    before, after = contents(project / "reports" / "linked"), contents(tmp_path / "again")
    differing = {name for name in before | after if before.get(name) != after.get(name)}
    assert differing == {"SHA256SUMS", "manifest.json", "report.html", "report.md"}
    redrawn = f" Drawn again by evalreport {evalreport.__version__}.".encode()
    assert after["report.html"].replace(redrawn, b"") == before["report.html"]
    assert run_cli("verify", "again")[0] == 0


def test_render_in_another_language_can_still_be_recomputed(project, tmp_path, run_cli):
    assert run_cli("render", "moved/whole", "--out", "ja", "--language", "ja", "--figures", "png")[0] == 0
    assert "混同行列" in (tmp_path / "ja" / "report.md").read_text("utf-8")
    assert (tmp_path / "ja" / "figures" / "roc.png").read_bytes().startswith(b"\x89PNG")
    assert run_cli("verify", "ja", "--recompute")[0] == 0


def test_render_does_not_launder_an_edited_result(project, tmp_path, run_cli):
    edit(project / "whole" / "results.json", '"value":0.6666666666666666', '"value":0.9')
    status, printed = run_cli("render", "moved/whole", "--out", "again")
    assert status == 0 and "Warning" in printed
    assert "no checksum vouched" in (tmp_path / "again" / "report.html").read_text("utf-8")
    assert run_cli("verify", "again", "--recompute")[0] == 2


def test_render_never_changes_the_stored_folder(project, run_cli):
    before = contents(project)
    assert run_cli("render", "moved/whole", "--out", "moved/whole", "--force")[0] == 2
    assert contents(project) == before


def test_names_in_a_folder_lead_render_nowhere_else(project, tmp_path, run_cli):
    edit(project / "whole" / "results.json", '"m"', '"../../escaped"')
    edit(project / "whole" / "manifest.json", '"p.csv"', '"../../escaped"')
    reseal(project / "whole")
    before = contents(tmp_path)
    assert run_cli("render", "moved/whole", "--out", "deep/er/out")[0] == 0
    assert {name: data for name, data in contents(tmp_path).items() if not name.startswith("deep/er/out/")} == before


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"schema_version": 1', '"schema_version": 2', "Upgrade evalreport"),
        ('"estimates"', '"estimate', "not JSON"),
        ('"task": "binary"', '"task": 3', "damaged"),
    ],
)
def test_results_that_cannot_be_read_are_refused(project, run_cli, old, new, message):
    edit(project / "whole" / "results.json", old, new)
    assert message in refusal(evalreport.load, project / "whole")
    status, printed = run_cli("render", "moved/whole", "--out", "again")
    assert status == 2 and message in printed


def holds(redrawn, stored):
    """Whether all that was stored is still there. A migration only adds fields."""
    if isinstance(stored, dict):
        return all(key in redrawn and holds(redrawn[key], value) for key, value in stored.items())
    if isinstance(stored, list):
        return len(redrawn) == len(stored) and all(map(holds, redrawn, stored))
    return redrawn == stored


@pytest.mark.parametrize("folder", STORED, ids=lambda folder: folder.name)
@pytest.mark.parametrize("language", ["en", "ja"])
def test_a_folder_of_each_released_format_opens_whole(folder, language, tmp_path, run_cli):
    assert run_cli("verify", folder)[0] == 0
    assert run_cli("render", folder, "--out", "again", "--language", language)[0] == 0
    stored, redrawn = (json.loads((path / "results.json").read_bytes()) for path in (folder, tmp_path / "again"))
    assert holds(redrawn, stored | {"language": language})
    assert set(contents(folder)) <= set(contents(tmp_path / "again"))
    assert evalreport.load(folder).verdict.best == stored["verdict"]["best"]


@pytest.mark.parametrize("folder", STORED, ids=lambda folder: folder.name)
def test_a_released_folder_recomputes_and_a_changed_value_in_it_does_not(folder, run_cli):
    assert run_cli("verify", folder, "--recompute")[0] == 0
    stored, fresh = evalreport.load(folder), evalreport.load(folder)
    fresh.estimates[0].value *= 1.0001
    assert len(differences(stored, fresh)[0]) == 1


def test_only_a_later_correction_excuses_a_difference_and_never_that_of_a_value():
    stored, fresh = (evalreport.load(STORED[0].with_name("version-1-revision-2-clinic")) for _ in range(2))
    fresh.slice_gaps[0].p_value /= 2
    assert differences(stored, fresh) == ([], 1)
    fresh.slice_gaps[0].difference += 0.01
    assert len(differences(stored, fresh)[0]) == 1
    stored.settings.revision = METHODS_REVISION
    assert len(differences(stored, fresh)[0]) == 2
