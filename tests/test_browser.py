"""The page in real Chromium, with no network: without its script, and with it."""

import html
import os
import re
import shutil
import subprocess
from contextlib import contextmanager

import pytest
from extremes import LONG, REPORTS
from helpers import binary_columns, evaluate
from playwright.sync_api import expect, sync_playwright

import evalreport
from evalreport.figures import canvas, sets
from evalreport.text import is_formula

# Playwright's own probes still run when the page's scripts are off.
STICKING_OUT = """() => [...document.querySelectorAll('h1, h2, p, li, img, td, th, summary, figcaption')]
    .filter(e => !e.closest('thead') || e.closest('thead').clientWidth > 1)  // over cards it is not seen
    .filter(e => !e.closest('table') || getComputedStyle(e.closest('table').parentNode).overflowX != 'auto')
    .filter(e => e.getBoundingClientRect().right > innerWidth || (e.clientWidth && e.scrollWidth > e.clientWidth + 2))
    .map(e => e.outerHTML.slice(0, 150))"""
CLIPPED_OR_OVERLAPPING = """() => [...document.querySelectorAll('div > svg')].flatMap(svg => {
    const frame = svg.getBoundingClientRect();
    const texts = [...svg.querySelectorAll('text')].map(e => [e.textContent, e.getBoundingClientRect()]);
    const out = r => r.left < frame.left - 1 || r.right > frame.right + 1
        || r.top < frame.top - 1 || r.bottom > frame.bottom + 1;
    const meet = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1
        && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 0.35 * Math.min(a.height, b.height);
    return texts.filter(([, r], at) => out(r) || texts.slice(at + 1).some(([, s]) => meet(r, s)))
        .map(([text]) => [svg.parentNode.id, text]);
})"""
BROKEN_WORDS = """() => {
    const walker = document.createTreeWalker(document.querySelector('main'), NodeFilter.SHOW_TEXT), broken = [];
    while (walker.nextNode()) for (const word of walker.currentNode.data.matchAll(/\\w+/g)) {
        const range = new Range();
        range.setStart(walker.currentNode, word.index);
        range.setEnd(walker.currentNode, word.index + word[0].length);
        if (range.getClientRects().length > 1) broken.push(word[0]);
    }
    return broken;
}"""


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("EVALREPORT_REQUIRE_BROWSER") else pytest.skip)("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module")
def page(browser):
    with browser.new_context(java_script_enabled=False, offline=True) as context:
        yield context.new_page()


@pytest.fixture(autouse=True)
def on_a_desktop(page):
    page.emulate_media(media="null")
    page.set_viewport_size({"width": 1280, "height": 800})


@pytest.fixture(scope="module")
def with_script(browser):
    with browser.new_context(offline=True, permissions=["clipboard-read"]) as context:
        page, errors = context.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        yield page, errors


@pytest.fixture
def live(with_script):
    """A page that runs the script, which must not fail."""
    page, errors = with_script
    page.goto("about:blank")
    page.set_viewport_size({"width": 1280, "height": 800})
    errors.clear()
    yield page
    assert errors == []


@contextmanager
def fetched(page):
    addresses = []

    def record(request):
        if not request.url.startswith("data:"):
            addresses.append(request.url)

    page.on("request", record)
    yield addresses
    page.remove_listener("request", record)


# These have no table that `overfitting` or `12 long classes` lacks.
@pytest.mark.parametrize("name", [name for name in REPORTS if name not in ("regression", "20 classes")])
def test_the_page_is_whole_and_fits_every_screen(page, report, name):
    address = (report(name) / "report.html").as_uri()
    with fetched(page) as requests:
        page.goto(address)
    assert requests == [address]
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0 && image.alt)")
    page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
    for width in (390, 700, 900, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") == width
        assert page.evaluate(STICKING_OUT) == []


def clipped_or_covered(page, figures):
    page.goto("about:blank")
    page.set_content("".join(f'<div id="{name}">{svg}</div>' for name, svg in figures.items()))
    assert page.locator("div > svg").count() == len(figures) > 0
    return page.evaluate(CLIPPED_OR_OVERLAPPING)


@pytest.mark.parametrize("name", REPORTS)
def test_no_label_is_clipped_or_covered(page, report, name):
    figures = {path.name: path.read_text("utf-8") for path in (report(name) / "figures").iterdir()}
    assert clipped_or_covered(page, figures) == []


def test_that_check_sees_a_clipped_and_a_covered_label(page):
    texts = '<text x="90" y="20">clipped</text><text y="60">covered</text><text x="9" y="60">on top</text>'
    assert clipped_or_covered(page, {"f": f"<svg width=100 height=100>{texts}</svg>"}) == [
        ["f", "clipped"],
        ["f", "covered"],
    ]


def test_the_first_screen_answers_and_detail_unfolds(page, report):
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


def printed(page, paper):
    """The text of each sheet."""
    if not shutil.which("pdftotext"):
        pytest.skip("pdftotext is not on PATH")
    run = subprocess.run(["pdftotext", "-raw", "-", "-"], input=page.pdf(format=paper), capture_output=True, check=True)
    return run.stdout.decode().split("\f")


def clipboard(page):
    """Both of its flavours."""
    return page.evaluate("""async () => {
        const [item] = await navigator.clipboard.read();
        return Promise.all(['text/plain', 'text/html'].map(async type => (await item.getType(type)).text()));
    }""")


@pytest.mark.parametrize(
    ("name", "width", "by"),
    [
        ("binary", 1280, "keys"),
        ("hostile", 1280, "button"),
        ("binary", 390, "keys"),
        ("binary", 700, "button"),
        ("binary", 390, "no script"),
    ],
)
def test_a_copied_table_keeps_its_header_and_rows_and_loses_its_marks(live, report, tmp_path, name, width, by):
    path = report(name) / "report.html"
    if by == "no script":  # reading the clipboard takes a browser that runs scripts
        text, path = path.read_text("utf-8"), tmp_path / "bare.html"
        path.write_text(text.partition("<script")[0], "utf-8")
    live.set_viewport_size({"width": width, "height": 800})
    live.goto(path.as_uri())
    rows, columns = (live.locator(f"#overview > table {part}").count() for part in ("tr", "thead th"))
    if by == "button":
        live.click("#overview > table .copy")
    else:
        live.evaluate("getSelection().selectAllChildren(document.querySelector('#overview > table'))")
        live.keyboard.press("Control+C")
    plain, markup = clipboard(live)
    as_text = [line.split("\t") for line in plain.strip("\n").split("\n")]
    as_html = [
        [html.unescape(re.sub("<[^>]*>", "", cell)) for cell in re.findall("<t[hd][ >].*?</t[hd]>", row)]
        for row in re.findall("<tr.*?</tr>", markup)
    ]
    # Each of these would start a row in a spreadsheet.
    assert not re.search(r"<br|<div|<p[ >]|<small[^>]*display: block", markup.partition("</table>")[0])
    for table in (as_text, as_html):
        assert [len(row) for row in table] == [columns] * rows
        assert re.fullmatch(r"\d\.\d+\s\(\d\.\d+–\d\.\d+\)", table[1][1])
        assert not any(is_formula(row[0]) for row in table)


@pytest.mark.parametrize(("name", "paper"), [("binary", "A4"), ("multiclass", "Letter"), ("japanese", "A4")])
def test_print_splits_no_short_table_and_strands_no_heading(page, report, name, paper):
    page.goto((report(name) / "report.html").as_uri())
    # Words that take no room mark both ends of whatever must stay on one page.
    count = page.evaluate("""() => {
        const first = e => e.querySelector('td, img, li, p') ?? e, last = e => [...e.querySelectorAll('td')].pop();
        const pairs = [...document.querySelectorAll('table')].filter(table => table.rows.length <= 25)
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
    sheets = printed(page, paper)
    assert len(sheets) > 4
    assert [at for at in range(count) if not any(sheet.count(f"[[{at}]]") == 2 for sheet in sheets)] == []


def test_the_rank_diagram_holds_many_long_names(page):
    mean_ranks = {f"{LONG[: 9 * (at % 9)]}{at}": 1.0 + at for at in range(30)}
    with canvas.house_style():
        saved = canvas.save(
            lambda: sets.mean_ranks(mean_ranks, {}, [(at, at + 9) for at in range(20)], "Mean rank"), []
        )
    assert clipped_or_covered(page, {"ranks": saved["svg"].decode()}) == []


def test_a_long_table_repeats_its_header_in_print(page, report):
    page.goto((report("30 models with long names") / "report.html").as_uri())
    page.evaluate("document.querySelectorAll('nav ~ section').forEach(section => section.remove())")  # for speed
    page.evaluate("document.querySelector('#overview thead th').textContent = 'Repeated'")
    assert sum("Repeated" in sheet for sheet in printed(page, "A5")) > 1


def test_the_default_page_is_short(live, report):
    live.goto((report("binary") / "report.html").as_uri())
    assert live.evaluate("document.documentElement.scrollHeight") <= 7500
    assert len(live.inner_text("body").split()) <= 1800


@pytest.mark.parametrize("name", [name for name in REPORTS if name not in ("regression", "20 classes")])
def test_what_the_script_adds_fits_a_phone_and_fetches_nothing(live, report, name):
    address = (report(name) / "report.html").as_uri()
    live.set_viewport_size({"width": 390, "height": 800})
    with fetched(live) as requests:
        live.goto(address)
        live.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
    assert live.locator(".copy").count() == live.locator("table").count()
    for width in (390, 700):
        live.set_viewport_size({"width": width, "height": 800})
        assert (live.evaluate("document.documentElement.scrollWidth"), live.evaluate(STICKING_OUT)) == (width, [])
    assert requests == [address]


@pytest.mark.usefixtures("undrawn")
@pytest.mark.parametrize("weighted", [False, True])
def test_a_slider_moves_the_matrix_and_its_rates(live, tmp_path, weighted):
    columns, name = binary_columns(0, 300), "</script>'><b>m"
    columns["w"] = 1 + weighted * (columns["a"] > 0.6)
    data = {"weight": "w"} if weighted else {}
    results = evaluate("binary", columns, {name: {"probability": "a"}}, data, intervals={"resamples": 0})
    live.goto((results.write(tmp_path / "out") / "report.html").as_uri())
    live.click(".sliders summary")
    assert (live.inner_text(".sliders legend"), live.inner_text(".sliders label")) == (name, "Threshold 0.5")
    live.fill(".sliders input", "23")
    tn, fp, fn, tp = (
        columns["w"][(columns["y"] == truth) & ((columns["a"] > 0.23) == called)].sum()
        for truth in (0, 1)
        for called in (0, 1)
    )
    shares = [tn / (tn + fp), fp / (tn + fp), fn / (fn + tp), tp / (fn + tp)]
    cells = [f"{share:.2%}" for share in shares] if weighted else list(map(str, (tn, fp, fn, tp)))
    assert live.locator(".matrix b").all_inner_texts() == cells
    rates = [shares[3], shares[0], tp / (tp + fp), 2 * tp / (2 * tp + fp + fn)]
    assert live.locator(".sliders dd").all_inner_texts() == [f"{rate:.4f}" for rate in rates]


def test_a_long_table_sorts_by_number_and_back(live, report):
    live.goto((report("tiny scale") / "report.html").as_uri())
    table = live.locator("#mistakes table").first
    header, column = table.locator("thead th").last, table.locator("td:last-child")
    before = column.all_inner_texts()
    sizes = dict(zip(before, (item.size for item in evalreport.load(report("tiny scale")).mistakes), strict=True))
    for expected in (sorted(before, key=sizes.get), sorted(before, key=sizes.get, reverse=True), before):
        header.press("Enter")
        assert column.all_inner_texts() == expected


def test_a_figure_enlarges_and_closes(live, report):
    live.goto((report("binary") / "report.html").as_uri())
    image = live.locator("#curves img").first
    image.click()
    assert live.locator("dialog img").bounding_box()["width"] > 1.5 * image.bounding_box()["width"]
    live.keyboard.press("Escape")
    expect(live.locator("dialog")).to_have_count(0)


def test_a_link_opens_the_fold_that_it_leads_into(live, report):
    live.goto((report("binary") / "report.html").as_uri() + "#glossary")
    expect(live.locator("#glossary table")).to_be_in_viewport()
    for _ in range(2):  # the second time, the address does not change
        live.evaluate("document.querySelector('#clear-gaps').parentNode.open = false")
        live.click("#notes >> text=Subgroups differ")
        expect(live.locator("#clear-gaps")).to_be_in_viewport()


def test_the_script_and_the_links_work_in_a_notebook(live, report):
    live.set_content(evalreport.load(report("binary"))._repr_html_())
    frame = live.frame_locator("iframe")
    frame.locator("#contents a").last.click()
    expect(frame.locator("#glossary .copy")).to_be_visible()


@pytest.mark.usefixtures("undrawn")
def test_reports_link_back_to_an_index_that_breaks_no_word(live, page, run_cli, tmp_path):
    title = "Hospital readmission prediction, retrospective validation"
    for seed in range(2):
        models = {"gradient_boosting": {"prediction": "a"}, "regularised regression": {"prediction": "b"}}
        columns = binary_columns(seed, 50, shifts=(1, 2))
        evaluate("regression", columns, models, title=title, intervals={"resamples": 0}).write(f"my runs/#{seed} é")
    assert (
        run_cli("summary", "my runs/#0 é", "my runs/#1 é", "--out", "all %")[0] == run_cli("index", "my runs")[0] == 0
    )
    for tab, start in ((live, "all %/report.html"), (page, "my runs/index.html"), (live, "my runs/index.html")):
        tab.goto((tmp_path / start).as_uri())
        tab.locator("tbody a").first.click()
        expect(tab.locator("h1")).to_have_text(title)
        tab.click(".back:visible")
        expect(tab).to_have_url((tmp_path / start).as_uri())
    live.set_viewport_size({"width": 880, "height": 800})
    assert live.evaluate(BROKEN_WORDS) == []
    live.goto((tmp_path / "my runs/#0 é/report.html").as_uri() + "?from=//example.test/index.html")
    assert live.locator(".back:visible").count() == 0
