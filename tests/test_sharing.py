"""The recipes of docs/sharing.md, and the keys for MLflow against MLflow itself."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest
from helpers import binary_columns, evaluate, refusal
from ruamel.yaml import YAML

pytestmark = pytest.mark.usefixtures("undrawn")
ROOT = Path(__file__).parent.parent
BLOCKS = re.findall(r"^```(\w+)\n(.*?)^```", (ROOT / "docs/sharing.md").read_text("utf-8"), re.MULTILINE | re.DOTALL)


def blocks(kind):
    return [block for own, block in BLOCKS if own == kind]


@pytest.fixture
def shell(run_cli, tmp_path):
    shutil.copytree(ROOT / "configs", tmp_path / "configs")

    def run(line):
        arguments, *target = re.split(" >>? ", line)
        status, printed = run_cli(*shlex.split(arguments)[1:])
        assert status == 0, printed
        if target:
            Path(target[0].strip('"$')).write_text(printed, "utf-8")

    return run


@pytest.fixture
def mlflow(tmp_path, monkeypatch):
    """It logs to a scratch folder, and sends nothing."""
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", (tmp_path / "mlruns").as_uri())
    import mlflow

    return mlflow


def test_the_commands_and_programs_run(shell, mlflow):
    for line in blocks("sh")[0].splitlines():
        shell(line)
    for program in blocks("python"):
        exec(program, {})
    assert mlflow.last_active_run().data.metrics == json.loads(Path("mlflow.json").read_text())
    assert r"\begin{tabular}" in Path("table.tex").read_text()


def test_the_dvc_stage_reads_and_writes_what_it_declares(shell):
    stage = YAML(typ="safe").load(blocks("yaml")[0])["stages"]["evaluate"]
    for line in stage["cmd"]:
        shell(line)
    assert all(Path(name).exists() for name in (*stage["deps"], *stage["outs"]))
    [[name]] = stage["metrics"]
    assert 0.9 < json.loads(Path(name).read_text())["forest/roc_auc"] < 1


def test_the_ci_job_writes_a_summary(shell):
    Path("release.yaml").write_text(Path("configs/regression.yaml").read_text().replace(" data/", " configs/data/"))
    for step in YAML(typ="safe").load(blocks("yaml")[1])["steps"]:
        if step.get("run", "").startswith("evalreport"):
            shell(step["run"])
    assert Path("GITHUB_STEP_SUMMARY").read_text("utf-8").startswith("### Against ")


def test_mlflow_takes_every_key_and_keeps_them_apart(mlflow):
    names = ["forest", "Forest", "C=1", "C(1", "C_1", "org/svm (C=1)", "..", "/a//b", "森 😀", "a:b\n", "x" * 300]
    models = {name: {"probability": "a"} for name in [*names, "x" * 150 + "y" + "x" * 149]}
    metrics = ["roc_auc", "precision@5%"]
    results = evaluate("binary", binary_columns(0, 200), models, metrics=metrics, intervals={"resamples": 50})
    plain, values = results.to_metrics(), results.to_metrics(style="mlflow")
    assert list(values.values()) == list(plain.values())
    assert len({key.casefold() for key in values}) == len(plain)
    assert {"org_svm _C_1_/precision_at_5pct", "org_svm _C_1_/roc_auc_low"} <= values.keys()
    client = mlflow.MlflowClient()
    run = client.create_run(client.create_experiment("keys")).info.run_id
    with pytest.raises(mlflow.MlflowException, match="Invalid value"):
        client.log_metric(run, "forest/precision@5%", 1)
    client.log_batch(run, [mlflow.entities.Metric(key, value, 0, 0) for key, value in values.items()])
    assert client.get_run(run).data.metrics == values
    assert "Did you mean 'mlflow'?" in refusal(results.to_metrics, style="mlfow")
