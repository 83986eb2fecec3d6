"""The page in real Chromium, with no JavaScript and no network."""

import os
import re
import shutil

import pytest
from extremes import REPORTS
from playwright.sync_api import sync_playwright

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
