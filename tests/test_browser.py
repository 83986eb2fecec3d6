"""The page in real Chromium, with no JavaScript and no network."""

import html
import os
import re
import shutil
import subprocess

import pytest
from extremes import LONG, REPORTS
from playwright.sync_api import sync_playwright

from evalreport.figures import canvas, ranks
from evalreport.text import is_formula

# Playwright's own probes still run when the page's scripts are off.
STICKING_OUT = """() => [...document.querySelectorAll('h1, h2, p, li, img, td, th, summary, figcaption')]
    .filter(e => e.getBoundingClientRect().right > innerWidth || (e.clientWidth && e.scrollWidth > e.clientWidth + 2))
    .map(e => e.outerHTML.slice(0, 150))"""
CLIPPED_OR_OVERLAPPING = """() => {
    const frame = document.documentElement.getBoundingClientRect();
    const texts = [...document.querySelectorAll('text')].map(e => [e.textContent, e.getBoundingClientRect()]);
    const out = r => r.left < frame.left - 1 || r.right > frame.right + 1
        || r.top < frame.top - 1 || r.bottom > frame.bottom + 1;
    const meet = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1
        && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 0.35 * Math.min(a.height, b.height);
    return texts.filter(([, r], at) => out(r) || texts.slice(at + 1).some(([, s]) => meet(r, s))).map(([text]) => text);
}"""


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("EVALREPORT_REQUIRE_BROWSER") else pytest.skip)("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    with browser.new_context(java_script_enabled=False, offline=True) as context:
        yield context.new_page()


@pytest.mark.parametrize("name", REPORTS)
def test_the_page_is_whole_and_fits_every_screen(page, report, name):
    requests, address = [], (report(name) / "report.html").as_uri()
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address)
    assert [url for url in requests if not url.startswith("data:")] == [address]
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0 && image.alt)")
    page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
    for width in (390, 700, 900, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") == width
        assert page.evaluate(STICKING_OUT) == []


@pytest.mark.parametrize("name", REPORTS)
def test_no_label_is_clipped_or_covered(page, report, name):
    for figure in sorted((report(name) / "figures").iterdir()):
        page.goto(figure.as_uri())
        assert page.evaluate(CLIPPED_OR_OVERLAPPING) == [], figure.name


def test_the_first_screen_answers_and_detail_unfolds(page, report):
    page.set_viewport_size({"width": 1280, "height": 800})
    page.goto((report("binary") / "report.html").as_uri())
    assert "logistic has the highest ROC AUC" in page.inner_text("#verdict")
    leader = page.locator("#overview tbody tr").first.bounding_box()
    assert leader["y"] + leader["height"] < 800
    folded = page.locator("#overview details table")
    assert not folded.is_visible()
    page.click("#overview summary")
    assert folded.is_visible()


@pytest.mark.parametrize("name", ["binary", "30 models with long names"])
def test_it_prints_with_its_folded_detail(page, report, name):
    page.set_viewport_size({"width": 688, "height": 1000})  # A4 within the margins
    page.goto((report(name) / "report.html").as_uri())
    page.emulate_media(media="print")
    assert page.evaluate("document.querySelector('details table').checkVisibility()")
    assert page.evaluate(STICKING_OUT) == []
    assert len(re.findall(rb"/Type /Page\b", page.pdf(format="A4"))) > 3


def copied(page, selector):
    """Both flavours of the clipboard, once the element has been selected and copied with the keyboard."""
    page.evaluate("selector => getSelection().selectAllChildren(document.querySelector(selector))", selector)
    page.keyboard.press("Control+C")
    return page.evaluate("""async () => {
        const [item] = await navigator.clipboard.read();
        return Promise.all(['text/plain', 'text/html'].map(async type => (await item.getType(type)).text()));
    }""")


@pytest.mark.parametrize("name", ["binary", "hostile"])
def test_a_copied_table_keeps_its_rows_and_parts_values_from_intervals(browser, report, name):
    with browser.new_context(offline=True, permissions=["clipboard-read"]) as context:
        page = context.new_page()
        page.goto((report(name) / "report.html").as_uri())
        rows, columns = (page.locator(f"#overview > table {part}").count() for part in ("tr", "thead th"))
        plain, markup = copied(page, "#overview > table")
    as_text = [line.split("\t") for line in plain.strip("\n").split("\n")]
    as_html = [
        [html.unescape(re.sub("<[^>]*>", "", cell)) for cell in re.findall("<t[hd][ >].*?</t[hd]>", row)]
        for row in re.findall("<tr.*?</tr>", markup)
    ]
    # Each of these would start a row in a spreadsheet.
    assert not re.search(r"<br|<div|<p[ >]|<small[^>]*display: block", markup.partition("</table>")[0])
    for table in (as_text, as_html):
        assert [len(row) for row in table] == [columns] * rows
        assert re.fullmatch(r"[★☆]\s\d\.\d+\s\(\d\.\d+–\d\.\d+\)", table[1][1])
        assert not any(is_formula(row[0]) for row in table)


@pytest.mark.parametrize("name", ["binary", "multiclass", "japanese"])
def test_print_splits_no_short_table_and_strands_no_heading(page, report, name):
    if not shutil.which("pdftotext"):
        pytest.skip("pdftotext is not on PATH")
    page.goto((report(name) / "report.html").as_uri())
    # Words that take no room mark both ends of whatever must stay on one page.
    count = page.evaluate("""() => {
        const first = e => e.querySelector('td, img, li, p') ?? e, last = e => [...e.querySelectorAll('td')].pop();
        const pairs = [...document.querySelectorAll('table')].filter(table => table.rows.length <= 12)
            .map(table => [table.caption ?? table.rows[0].cells[0], last(table)]);
        for (const title of document.querySelectorAll('section > h2, summary'))
            pairs.push([title, first(title.nextElementSibling)]);
        for (const figure of document.querySelectorAll('figure:not(:has(img:nth-child(7)))'))
            pairs.push([first(figure), figure.lastElementChild]);
        const style = 'float:left; width:0; height:0; white-space:pre; font:1px sans-serif; letter-spacing:0';
        pairs.forEach((pair, at) => pair.forEach(e => e.insertAdjacentHTML(
            e.tagName == 'IMG' ? 'beforebegin' : 'afterbegin',
            `<span style="${style}">${' '.repeat(at)}[[${at}]]</span>`)));
        return pairs.length;
    }""")
    for paper in ("A4", "Letter"):
        run = subprocess.run(
            ["pdftotext", "-raw", "-", "-"], input=page.pdf(format=paper), capture_output=True, check=True
        )
        sheets = run.stdout.decode().split("\f")
        assert [at for at in range(count) if not any(sheet.count(f"[[{at}]]") == 2 for sheet in sheets)] == []


def test_the_rank_diagram_holds_many_long_names(page, tmp_path):
    mean_ranks = {f"{LONG[: 9 * (at % 9)]}{at}": 1.0 + at for at in range(30)}
    with canvas.house_style():
        saved = canvas.save(lambda: ranks.diagram(mean_ranks, [(at, at + 9) for at in range(20)], "Mean rank"), [])
    (tmp_path / "ranks.svg").write_bytes(saved["svg"])
    page.goto((tmp_path / "ranks.svg").as_uri())
    assert page.evaluate(CLIPPED_OR_OVERLAPPING) == []
