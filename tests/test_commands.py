"""The command, end to end."""

import csv
import json
import os
import subprocess
import sys
from contextlib import suppress

import pytest
from helpers import CONFIG, ROWS, command, write_files

import evalreport

FOLDER = {"report.html", "report.md", "figures", "results.json", "metrics.csv", "config.yaml", "manifest.json"}
GATED = CONFIG + "gates: [{model: m, metric: recall, at_least: 0.99}]\n"


def test_run_prints_the_summary_and_writes_a_new_folder(tmp_path):
    write_files(tmp_path, CONFIG, {"p.csv": ROWS})
    done = command("run", "config.yaml", cwd=tmp_path)
    [folder] = (tmp_path / "reports").iterdir()
    assert (done.returncode, done.stderr) == (0, "")
    assert folder.name.startswith("config-")
    assert {path.name for path in folder.iterdir()} == FOLDER | {"SHA256SUMS"}
    assert "The ROC AUC of m is 0.667" in done.stdout
    assert f"reports/{folder.name}/report.html" in done.stdout
    stored = json.loads((folder / "results.json").read_text(), parse_constant=pytest.fail)
    rows = list(csv.DictReader((folder / "metrics.csv").read_text().splitlines()))
    assert [(row["metric"], float(row["value"])) for row in rows if row["value"]] == [
        (item["metric"], item["value"]) for item in stored["estimates"] if item["value"] is not None
    ]


def test_help_and_version_load_no_heavy_library(tmp_path):
    for arguments, expected in (("--help", "verify"), ("--version", evalreport.__version__), ("run --help", "--force")):
        run = [sys.executable, "-X", "importtime", "-m", "evalreport", *arguments.split()]
        done = subprocess.run(run, cwd=tmp_path, capture_output=True, text=True, check=True)
        imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
        assert expected in done.stdout
        assert "typer" in imported
        assert imported.isdisjoint({"numpy", "pandas", "scipy", "sklearn", "matplotlib", "pyarrow", "jinja2"})


def test_bad_input_gives_one_message_and_no_folder(tmp_path):
    write_files(tmp_path, CONFIG, {"p.csv": ROWS.replace("0.6", "1.6")})
    done = command("run", "config.yaml", "--out", "out", cwd=tmp_path)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (2, "", 1)
    assert all(part in done.stderr for part in ("p.csv", "line 4", "'p'", "1.6"))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["config.yaml", "p.csv"]


def test_japanese_names_work_in_an_ascii_locale(tmp_path):
    config = CONFIG.replace("p.csv", "予測 結果.csv") + "language: ja\n"
    write_files(tmp_path, config, {"予測 結果.csv": ROWS})
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = command("run", "config.yaml", "--out", "結果", "--with-inputs", cwd=tmp_path, env=ascii_only)
    assert done.returncode == 0, done.stderr
    assert "混同行列" in (tmp_path / "結果" / "report.html").read_text("utf-8")
    assert command("verify", "結果", "--recompute", cwd=tmp_path, env=ascii_only).returncode == 0


def test_progress_shows_on_a_terminal(tmp_path):
    pty = pytest.importorskip("pty")
    write_files(tmp_path, CONFIG, {"p.csv": ROWS})
    reader, terminal = pty.openpty()
    run = [sys.executable, "-m", "evalreport", "run", "config.yaml"]
    with subprocess.Popen(
        run, cwd=tmp_path, stdout=subprocess.DEVNULL, stderr=terminal, env=os.environ | {"TERM": "xterm"}
    ):
        os.close(terminal)
        shown = b""
        with suppress(OSError), open(reader, "rb", buffering=0) as stream:  # how a closed terminal ends on Linux
            while part := stream.read(4096):
                shown += part
    assert b"Drawing and writing" in shown


def test_an_unknown_example_gets_the_nearest(run_cli):
    status, printed = run_cli("demo", "regresion")
    assert status == 2
    assert "Did you mean 'regression'?" in printed


def test_a_failed_gate_exits_3_and_heads_the_report(tmp_path, run_cli):
    write_files(tmp_path, GATED, {"p.csv": ROWS})
    assert run_cli("run", "config.yaml", "--out", "out")[0] == 3
    page = (tmp_path / "out" / "report.html").read_text("utf-8")
    assert page.index("1 of 1 gate failed") < page.index('id="verdict"')


def test_a_batch_goes_on_past_a_bad_config(tmp_path, run_cli):
    files = {"p.csv": ROWS, "bad.yaml": "task: binary", "other/config.yaml": GATED, "other/p.csv": ROWS}
    write_files(tmp_path, CONFIG, files)
    status, printed = run_cli("run", "bad.yaml", "config.yaml", "other/config.yaml", "--out", "all")
    assert status == 2
    assert "3 configs: 1 with bad input, 1 failed a gate." in printed
    assert {path.name for path in (tmp_path / "all").iterdir()} == {"config", "config-2", "index.html", "index.md"}
    assert [len(evalreport.load(tmp_path / "all" / name).gates) for name in ("config", "config-2")] == [0, 1]
    assert run_cli("run", "other/config.yaml", "config.yaml", "--out", "again")[0] == 3


def test_the_index_ranks_only_runs_on_one_truth_and_lists_damage(tmp_path, run_cli):
    tables = {
        "weak": ROWS,
        "strong #1": ROWS.replace("0.1", "0.7"),
        "other truth": ROWS.replace("F,0.3", "T,0.3"),
        "broken": ROWS,
    }
    for name, rows in tables.items():
        evalreport.evaluate(write_files(tmp_path, CONFIG, {"p.csv": rows})).write(tmp_path / "runs" / name)
    (tmp_path / "runs" / "broken" / "results.json").write_text("{")
    assert run_cli("index", "runs")[0] == run_cli("index", "runs")[0] == 0
    history, ranked, alone, damaged = (tmp_path / "runs" / "index.md").read_text("utf-8").split("\n## ")[1:]
    assert ranked.index("strong%20%231/report.md") < ranked.index("weak/report.md")
    assert "other truth" in alone and "other truth" not in ranked
    assert "broken" in damaged and "changed: results.json" in damaged
    assert (tmp_path / "runs" / "index.html").read_text("utf-8").count("<img") == 1
    assert history.startswith("Each model's ROC AUC over time")
    assert ranked.startswith("Runs on the same 5 rows, best ROC AUC first")
    assert evalreport.load(tmp_path / "runs" / "weak").data.fingerprint[:8] not in ranked

    (tmp_path / "runs" / "index.md").write_text("My own notes")
    assert run_cli("index", "runs")[0] == 2
    assert (tmp_path / "runs" / "index.md").read_text() == "My own notes"


def test_the_index_links_titles_names_no_winner_of_a_tie_and_speaks_japanese(tmp_path, run_cli, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1772668800")
    config = CONFIG.replace("}}", "}, twin: {probability: p}}") + "language: ja\ntitle: 健診\n"
    evalreport.evaluate(write_files(tmp_path, config, {"p.csv": ROWS})).write(tmp_path / "runs" / "first")
    assert run_cli("index", "runs")[0] == 0
    page = (tmp_path / "runs" / "index.md").read_text("utf-8")
    assert "| [健診](first/report.md) (first) | 2026年3月5日 (00:00) | 二値分類 | 優劣は判断できず (m、twin) |" in page


def test_a_small_run_is_checked_by_scikit_learn_in_another_process(tmp_path):
    config = write_files(tmp_path, CONFIG, {"p.csv": ROWS})
    program = (
        "import atexit, sys, evalreport.cli as c; atexit.register(lambda: print('sklearn' in sys.modules)); c.main()"
    )
    run = subprocess.run(
        [sys.executable, "-c", program, "run", config, "--out", tmp_path / "out"],
        capture_output=True,
        encoding="utf-8",
        check=True,
    )
    assert (run.stdout.split()[-1], run.stderr) == ("False", "")
    checked = evalreport.load(tmp_path / "out").cross_check
    assert checked == evalreport.evaluate(config).cross_check and checked.agreed > 10
