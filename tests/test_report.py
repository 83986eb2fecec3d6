"""What the two reports hold, for the examples and the extremes."""

import csv
import html
import io
import re
from xml.etree import ElementTree

import cmarkgfm
import matplotlib as mpl
import pytest
from cmarkgfm.cmark import Options
from extremes import HOSTILE, LONG, REPORTS, hostile
from helpers import CONFIG, ROWS, binary_columns, evaluate, evaluate_files, refusal
from rich.console import Console

import evalreport
from evalreport.cli.terminal import show_summary
from evalreport.text import printable
from evalreport.wording.catalogue import references
from evalreport.wording.view import View

each_report = pytest.mark.parametrize("name", REPORTS)


def on_github(folder):
    """As GitHub would show it if it let raw HTML through."""
    return cmarkgfm.github_flavored_markdown_to_html(
        (folder / "report.md").read_text("utf-8"), Options.CMARK_OPT_UNSAFE
    )


def without_script(markup):
    """Ours, which is the last thing on the page."""
    return re.sub(r'<script type="module">(?:(?!</script>).)*</script>\s*(?=</body>)', "", markup, flags=re.DOTALL)


def text_of(markup):
    markup = re.sub(r'<span class="mark" data-mark="(.+?)">', r"\1", without_script(markup))
    return html.unescape(re.sub(r"<[^>]*>", "", markup))


def cells(markup):
    """Each cell's text, without the brackets that Markdown puts round an interval."""
    return [re.sub(r"[\s()]", "", text_of(cell)) for cell in re.findall(r"<t[hd][ >].*?</t[hd]>", markup, re.DOTALL)]


def svg_text(path):
    return [element.text for element in ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}text")]


@each_report
def test_markdown_has_the_tables_and_figures_of_the_page(report, name):
    folder = report(name)
    page, markdown = (folder / "report.html").read_text("utf-8"), on_github(folder)
    assert cells(markdown) == cells(page)
    linked = re.findall(r'<img src="([^"]+)" alt="[^"]+"', markdown)
    assert sorted(linked) == sorted(f"figures/{path.name}" for path in (folder / "figures").iterdir())
    assert len(linked) == page.count("<img ")
    assert set(re.findall(r'href="#([^"]+)"', markdown)) <= set(re.findall(r'id="([^"]+)"', markdown))


@each_report
def test_the_page_is_small_and_in_order(report, name):
    folder = report(name)
    page = (folder / "report.html").read_text("utf-8")
    sections = [found for found in re.findall(r'<section id="(\w+)"', page) if found not in ("gates", "notes")]
    assert (sections[:2], sections[-1]) == (["verdict", "overview"], "glossary")
    assert len(page.encode()) < 1_500_000
    assert (folder / "results.json").stat().st_size < 2_500_000
    assert page.count("<figure") == page.count("<figcaption>")
    assert not re.search(r"\b(nan|None)\b", text_of(page.partition("</style>")[2]))


def test_users_text_stays_text(report):
    folder = report("hostile")
    results = evalreport.load(folder)
    texts = [*HOSTILE, results.title, *(model.name for model in results.models), *results.description.split("\n")]
    for markup in ((folder / "report.html").read_text("utf-8"), on_github(folder)):
        assert [text for text in texts if printable(text) not in text_of(markup)] == []
        assert not re.search(
            r"<script|<b>|<img src=.?x|<del>|<code>|<em>|\x1b|href=.(http|mailto)", without_script(markup)
        )
    assert set(svg_text(folder / "figures" / "classes.svg")) >= {printable(label) for label in HOSTILE}
    rows = list(csv.reader((folder / "metrics.csv").read_text("utf-8-sig").splitlines()))
    assert [cell for row in rows for cell in row if re.match(r"[=@+]|-\D", cell)] == []
    assert "'=1+1" in {row[2] for row in rows}


def test_users_text_does_not_steer_the_terminal():
    results, shown = hostile(), io.StringIO()
    results.title = "[bold red]:smile: \x1b]0;title\x07"
    show_summary(Console(file=shown, width=200), View(results))
    assert "[bold red]:smile: \\x1b]0;title\\x07" in shown.getvalue()
    assert "\x1b" not in shown.getvalue()


def test_long_names_stay_apart_and_are_given_in_full(report):
    folder = report("30 models with long names")
    page = text_of((folder / "report.html").read_text("utf-8"))
    assert {f"…augment_{at:02}" for at in range(30)} <= set(svg_text(folder / "figures" / "ranking.svg"))
    assert all(f"{LONG}{at:02}" in page for at in range(30))
    assert f"stands for “{LONG.removesuffix('augment_')}”" in page


def test_many_classes_get_their_worst_in_place_of_a_matrix(report):
    folder = report("1000 classes")
    page = (folder / "report.md").read_text("utf-8")
    assert "Most confused classes" in page and "The 15 classes with the lowest F1, of 1,000" in page
    assert not list((folder / "figures").glob("confusion*"))


def test_a_japanese_report_has_no_english_sentence(report):
    folder = report("japanese")
    texts = [text_of(on_github(folder)), *(text for path in (folder / "figures").iterdir() for text in svg_text(path))]
    ours = "\n".join(texts)
    for work in references().values():  # a paper keeps its title
        ours = ours.replace(work, "")
    assert re.findall(r"\b[a-z]{2,} [a-z]{2,} [a-z]{2,}\b", ours) == []
    assert "偽陽性率" in texts


def test_the_confusion_matrix_names_its_cells(tmp_path):
    folder = evaluate_files(tmp_path, CONFIG, {"p.csv": ROWS}).write(tmp_path / "out")
    drawn = " ".join(svg_text(folder / "figures" / "confusion-1.svg"))
    assert "TN 1 50% FP 1 50% FN 1 33% TP 2 67%" in drawn


def test_figures_for_a_paper_carry_a_japanese_font(tmp_path):
    config = CONFIG + "language: ja\nreport: {figures: [png, pdf]}"
    with mpl.rc_context({"font.size": 40}):
        before = dict(mpl.rcParams)
        figures = evaluate_files(tmp_path, config, {"p.csv": ROWS}).write(tmp_path / "out") / "figures"
        assert dict(mpl.rcParams) == before
    assert (figures / "roc.png").read_bytes().startswith(b"\x89PNG")
    assert b"IPAexGothic" in (figures / "roc.pdf").read_bytes()
    assert "40px" not in (figures / "roc.svg").read_text("utf-8")


@pytest.mark.usefixtures("undrawn")
def test_a_block_or_a_whole_template_can_be_replaced(tmp_path):
    files = {
        "p.csv": ROWS,
        "own/report.html.j2": '{% extends "default/report.html.j2" %}{% block footer %}{{ page.title }}!{% endblock %}',
        "own/section.md.j2": "only {{ section.id }}\n",
    }
    results = evaluate_files(tmp_path, CONFIG + "title: <Lab>\nreport: {templates: own}", files)
    page = (results.write(tmp_path / "out") / "report.html").read_text("utf-8")
    assert "&lt;Lab&gt;!" in page and "<footer>" not in page and 'id="verdict"' in page
    assert "only verdict" in (tmp_path / "out" / "report.md").read_text("utf-8")
    (tmp_path / "own" / "section.md.j2").write_text("\n{% if %}")
    assert "section.md.j2, line 2" in refusal(results.write, tmp_path / "broken")
    assert not (tmp_path / "broken").exists()


@pytest.mark.usefixtures("undrawn")
def test_results_in_python(tmp_path):
    results = evaluate("binary", binary_columns(0, 80, shifts=(3, 0.5)), {m: {"probability": m} for m in "ab"})
    frame = results.to_frame()
    assert frame.drop(columns=["value", "low", "high"]).shape == (len(results.estimates), 10)
    assert set(frame.columns) == set(results.estimates[0].model_dump()) - {"runs", "run_sd", "test_set"}
    assert frame["value"].tolist() == [estimate.value for estimate in results.estimates]
    assert results.verdict.best == "a"
    assert str(results).splitlines()[0] in text_of(html.unescape(results._repr_html_()))
    loaded = evalreport.load(results.write(tmp_path / "out"))
    assert loaded == results
    assert evalreport.load(loaded.write(tmp_path / "copy")) == results


@pytest.mark.usefixtures("undrawn")
def test_a_failed_gate_never_reads_as_its_bar(tmp_path):
    gate = {"model": "m", "metric": "mae", "at_most": 0.9, "judge": "value"}
    results = evaluate("regression", {"y": [0, 0], "p": [0.8, 1.00008]}, {"m": {"prediction": "p"}}, gates=[gate])
    assert "| 0.90004 " in (results.write(tmp_path / "out") / "report.md").read_text("utf-8")
