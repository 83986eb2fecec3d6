"""The commands, configs and code that the docs show do run, and the docs leave no public name out."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
import typer
from helpers import declared_metrics

from evalreport.cli.app import app
from evalreport.config import limits
from evalreport.config.schema import Config
from evalreport.tasks import TASKS
from evalreport.wording.catalogue import Wording

ROOT = Path(__file__).parent.parent
PAGES = {path.name: path for path in (*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md")))}
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def text(name):
    return PAGES[name].read_text("utf-8")


HOW_TO = ["test-sets.md", "costs.md", "runs.md", "forecasts.md", "subgroups.md", "performance.md"]
HOW_TO += ["scores.md", "ranking.md", "spans.md", "clinical.md"]


@pytest.mark.usefixtures("undrawn")
@pytest.mark.parametrize("name", ["README.md", "first-report.md", "config.md", "archives.md", "python.md", *HOW_TO])
def test_what_a_page_shows_runs(name, tmp_path, run_cli):
    """A block that starts with a file's name in a comment is that file."""
    shutil.copytree(ROOT / "configs", tmp_path / "configs")
    commands, programs = [], []
    for kind, block in BLOCK.findall(text(name)):
        if named := re.match(r"\{?# (\S+\.(yaml|j2))\b", block):
            (tmp_path / named[1]).parent.mkdir(exist_ok=True)
            (tmp_path / named[1]).write_text(block, "utf-8")
            commands += [f"evalreport run {named[1]}"] * (kind == "yaml" and f"run {named[1]}" not in text(name))
        commands += re.findall(r"^evalreport .*", block, re.MULTILINE) if kind == "sh" else []
        programs += [block] * (kind == "python")
    assert commands or programs
    for line in commands:
        arguments, _, target = line.partition(" > ")
        status, printed = run_cli(*shlex.split(arguments, comments=True)[1:])
        assert status == 0, f"{line}\n{printed}"
        if target:
            (tmp_path / target).write_text(printed, "utf-8")
    for program in programs:
        exec(program, {})


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere(name):
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", text(name)):
        path = PAGES[name].parent / target if target else PAGES[name]
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_every_public_name_is_documented():
    schema = Config.model_json_schema()
    keys = {key for section in (schema, *schema["$defs"].values()) for key in section["properties"]}
    metrics = {
        metric.key.partition("@")[0]
        for task in TASKS.values()
        for metric in declared_metrics(task)
        if not metric.named.average
    }
    notes = {key.split(".")[1] for key in Wording("en").messages if key.startswith("note.")}
    commands = typer.main.get_command(app).commands
    options = {name for command in commands.values() for param in command.params for name in param.opts if "--" in name}
    stated = {f"{limit:,}" for limit in (limits.ROWS, limits.CLASSES, limits.RESAMPLES, limits.SLICE_VALUES)}
    pages = {
        "config.md": keys,
        "metrics.md": metrics | notes,
        "first-report.md": {*commands, *options},
        "inputs.md": stated,
    }
    for page, names in pages.items():
        assert [name for name in names if not re.search(rf"(?<!\w){name}(?!\w)", text(page))] == []


def test_only_tasks_ask_for_a_tasks_name():
    asking = re.compile(rf"""(==|!=| in \(|case) ?"({"|".join(TASKS)})\"""")
    sources = [path for path in (ROOT / "evalreport").rglob("*.py") if path.parent.name != "tasks"]
    assert sum(len(asking.findall(path.read_text("utf-8"))) for path in sources) <= 5
