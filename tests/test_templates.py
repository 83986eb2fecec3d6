"""What the templates make of blocks, what a user's template can reach, and the labels and axes of figures."""

import html
import re
from functools import partial
from xml.etree import ElementTree

import cmarkgfm
import numpy as np
import pytest
from cmarkgfm.cmark import Options
from extremes import HOSTILE
from helpers import evaluate, refusal
from test_report import without_script

from evalreport.figures import canvas, dots, labels, regression
from evalreport.report.page import Cell, Page, Paragraph, Remarks, Section, Table, gallery
from evalreport.report.rendering import draw_images, render
from evalreport.results import Cloud, Measure, Residuals
from evalreport.text import printable
from evalreport.wording.view import View

each_format = pytest.mark.parametrize("kind", ["html", "md"])
GRADES = [f"Invasive ductal carcinoma of grade {grade} found in the left breast" for grade in ("I", "II", "III")]


def page_of(*blocks, language="en"):
    first, later = Section("first", "First", list(blocks)), Section("later", "Later", [])
    return Page(language, "Title", "", "", "Contents", summary=[first], sections=[later])


def shown(kind, *blocks, language="en"):
    text = render(page_of(*blocks, language=language), {}, kind)
    return (
        without_script(text)
        if kind == "html"
        else cmarkgfm.github_flavored_markdown_to_html(text, Options.CMARK_OPT_UNSAFE)
    )


def text_of(markup):
    return html.unescape(re.sub(r"<[^>]*>", "", markup))


def drawn_texts(draw):
    with canvas.house_style():
        svg = canvas.save(draw, ["png"])["svg"]
    assert not re.search(rb"[ \"](nan|-?inf)\b", svg)
    return [element.text for element in ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")]


@each_format
@pytest.mark.parametrize(
    ("language", "marked"),
    [
        ("en", "«a» has an accuracy ahead of «a-b», «ab» and «a b», not of data-a."),
        ("en", "«a» leads. A dot is the value and a bar its interval. It is clearly ahead of «a»."),
        ("en", "«0» has 0.95 (95% interval 0.9 to 1.0) on 1,000 rows, as have «95» and «1»."),
        ("ja", "最も高いのは«決定木（深さ3）»で、«木»や«フォレスト»はランダムフォレストや大木と違います。"),
        *(("en", f"«{name}» is ahead of «{name}».") for name in [*HOSTILE, "1. x", "**", "a\\", "> q", "www"]),
    ],
)
def test_names_stand_out_and_nothing_else_does(kind, language, marked):
    names, text = re.findall("«(.*?)»", marked), re.sub("[«»]", "", marked)
    markup = shown(kind, Paragraph(text, "lead", (*names, "")), language=language)
    assert list(map(text_of, re.findall("<strong>(.*?)</strong>", markup))) == list(map(printable, names))
    assert printable(text) in text_of(markup)
    assert not re.search("<script|<em>|<code>|<ol|href=.http", markup)


@each_format
def test_links_lead_to_evidence_that_is_there_and_back_to_the_contents(kind):
    markup = shown(kind, Remarks([("Here", "x"), ("Gone", "y")], {"Here": "later", "Gone": "absent"}))
    assert '<a href="#later">Here</a>' in markup and "#absent" not in markup
    assert markup.count('href="#contents"') == 1
    assert markup.index('id="contents"') < markup.index('id="later"') < markup.index('href="#contents"')


def test_an_alarming_cell_is_tinted():
    table = Table(["Slice", "A", "B"], [[Cell("x"), Cell("1", mark="▼", strong=True, alarm=True), Cell("2")]])
    assert re.findall(r'<td class="([^"]*)"', shown("html", table)) == ["n strong flagged", "n"]


@pytest.mark.parametrize(
    "template",
    [
        "{{ page.summary[0].blocks[0].figures[0].images[0].draw().savefig(page.title) }}",
        "{{ page.images() | list }}",
        "{{ page.__class__.__mro__ }}",
        "{{ [].pop() }}",
        "{{ {}.popitem() }}",
        "{{ 'x'.encode('nothing') }}",
        "{{ 1 | dictsort }}",
        "{{ '\\ud800' | safe }}",
    ],
)
def test_a_template_gets_data_alone_and_a_message_when_it_fails(tmp_path, monkeypatch, template):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "report.html.j2").write_text(template)
    page = page_of(gallery("g", "alt", partial(dots.dots, ["a"], [dots.Series({}, {0: Measure(value=1)})], "x"), ""))
    assert "the template failed" in refusal(render, page, draw_images(page), "html", tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["report.html.j2"]


@pytest.mark.parametrize(
    ("names", "parts"),
    [
        (GRADES, ["…I…", "…II…", "…III…"]),
        ([f"浸潤性乳管癌のうち悪性度が{grade}で左の乳房にあるもの" for grade in "低中高"], "低中高"),
        ([f"{'x' * 30}{digit}{'y' * 30}" for digit in "123"], "123"),
        ([f"net_{a}_pretrained_on_everything_{b}_final_run" for a in "AB" for b in "CD"], ["A…C", "A…D", "B…C", "B…D"]),
        ([*GRADES[:2], "Something else that is long altogether"], ["…I…", "…II…", "Some"]),
    ],
)
def test_a_shortened_name_keeps_what_tells_it_apart(names, parts):
    short = list(labels.shorten(names, 6.5).values())
    assert [label for label, part in zip(short, parts, strict=True) if part not in label or "#" in label] == []
    assert max(map(labels.width, short)) <= 6.5


def test_names_are_wrapped_whole_where_they_fit():
    assert [label.replace("\n", " ") for label in labels.wrap(GRADES, 13).values()] == GRADES
    names = [*GRADES, *HOSTILE, "", "x" * 25, "ランダムフォレスト（深さ 3）", "line\nbreak", "line break"]
    for ems, lines in ((6.5, 1), (6.5, 3), (9, 2), (15, 3)):
        wrapped = list(labels.wrap(names, ems, lines).values())
        assert len(set(wrapped)) == len(names)
        assert [label for label in wrapped if labels.width(label) > ems or label.count("\n") >= lines] == []


@pytest.mark.parametrize(
    ("ticks", "written"),
    [
        ([-0.1, 1e-17, 0.1, 0.30000000000000004], "−0.1 0.0 0.1 0.3"),
        ([0.9, 0.925, 0.95], "0.900 0.925 0.950"),
        ([0, 2e5, 4e5], "0 200,000 400,000"),
        ([0, 5e8, 1e9, 1.5e9], "0 5×10⁸ 1×10⁹ 1.5×10⁹"),
        ([2e-7, 4e-7], "2×10⁻⁷ 4×10⁻⁷"),
        ([1e9 + 2, 1e9 + 4], "1,000,000,002 1,000,000,004"),
        ([-1e308, 1e308], "−1×10³⁰⁸ 1×10³⁰⁸"),
    ],
)
def test_a_tick_gives_its_whole_value(ticks, written):
    assert " ".join(labels.numbers(ticks)) == written


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("low", "high"), [(1e9, 1e9 + 9), (0, 3e5), (0, 1e100), (0, 1e308), (-1.79e308, 1.79e308)])
def test_any_scale_draws_with_distinct_ticks_and_no_multiplier(low, high):
    view = View(evaluate("regression", {"y": [1, 2, 4], "p": [1, 3, 4]}, {"m": {"prediction": "p"}}))
    points = Cloud(x_range=(low, high), y_range=(low, high), x=[low, high], y=[low, high])
    grid = Cloud(x_range=(low, high), y_range=(low, high), counts=np.eye(4, dtype=int).tolist())
    edges = [low, low / 2 + high / 2, high]
    found = Residuals(model="m", fit=points, residual=grid, edges=edges, shares=[0.5, 0.5])
    series = dots.Series({"color": "red"}, {0: Measure(value=low), 1: Measure(value=high, low=low, high=high)})
    for draw in (
        partial(dots.dots, ["a", "b"], [series], "x", guide=low),
        partial(regression.fit, view, found),
        partial(regression.against_predicted, view, found),
        partial(regression.errors, view, [found]),
    ):
        ticks = [text for text in drawn_texts(draw) if re.search(r"\d$|10", text) and "%" not in text]
        assert len(set(ticks)) >= 2
        assert [text for text in ticks if not re.fullmatch(r"−?[\d,.]{1,15}(×10\D+)?", text)] == []
