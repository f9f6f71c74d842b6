import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright
from support.pages import HOSTILE

from keepgate import Project

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="There is no chromium on PATH.")

QUIET = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
QUIET += ["--disable-component-update", "--disable-sync"]
OPEN_ALL = "document.querySelectorAll('details').forEach(details => details.open = true)"
WORST_CONTRAST = """() => {
  const light = colour => {
    const [r, g, b] = colour.match(/[\\d.]+/g).map(n => n / 255)
      .map(c => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const fill = e => getComputedStyle(e).backgroundColor;
  const behind = e => fill(e).startsWith('rgba') ? behind(e.parentElement) : fill(e);
  const texts = [...document.querySelectorAll('body *')]
    .filter(e => [...e.childNodes].some(node => node.nodeType == Node.TEXT_NODE && node.data.trim()));
  const ratios = texts.map(e => light(getComputedStyle(e).color) / light(behind(e)));
  return Math.min(...ratios.map(ratio => Math.max(ratio, 1 / ratio)));
}"""


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)


@contextmanager
def visiting(browser, path, width=1200, **options):
    """Fails if the page asks for anything but itself, or if the browser has a complaint."""
    with browser.new_context(viewport={"width": width, "height": 800}, offline=True, **options) as context:
        page, requests, complaints = context.new_page(), [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.goto(path.as_uri())
        assert (requests, complaints) == ([path.as_uri()], [])
        yield page


@pytest.fixture(scope="module")
def poisoned(busy, tmp_path_factory):
    """The trace again, with markup and a long word added to every text that is not a name to look up."""
    root = shutil.copytree(busy.folder.root, tmp_path_factory.mktemp("poisoned") / "<b>desk")
    names = {"policy_hash", "base", "lock", "config", "how", "previous", "fixed", "broken", "keys"}
    names |= {"request", "name", "action"}

    def poison(value):
        if isinstance(value, dict):
            return {key: item if key in names else poison(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(poison, value))
        return f"{HOSTILE}{'W' * 80}{value}" if isinstance(value, str) else value

    for file in root.glob("checkpoints/trace.db*"):
        file.unlink()
    project = Project(root)
    with busy.folder.trace() as old, project.folder.trace() as new, new.together():
        for event in map(old.numbered, range(1, old.verify().events + 1)):
            columns = {name: getattr(event, name) for name in ("run", "key", "verdict", "version")}
            new.append(event.kind, poison(event.body), **columns)
        new.append("alert", {"reason": HOSTILE}, version=busy.status().version)
    return project.report()


def test_hostile_text_stays_text(browser, poisoned):
    # Without the policy's help, so that escaping alone has to hold.
    with visiting(browser, poisoned, bypass_csp=True) as page:
        page.evaluate(OPEN_ALL)
        assert page.locator("img, script, i, h1 b, [onerror], [src]").count() == 0
        assert page.title() == "<b>desk · keepgate report"
        for name in ("live", "versions", "edits", "denied", "decisions", "parameters", "production"):
            assert HOSTILE[:40] in page.inner_text(f"#{name}")
        assert "<i>travel" in page.inner_text("#tips")
        assert "\u202e" not in page.content()
        assert "\\u202e" in page.inner_text(".cases")


def test_the_policy_would_stop_markup_that_got_through(browser, busy, tmp_path):
    planted = '<script>document.title = "ran"</script><p id="planted" style="display: none">Here.</p></main>'
    path = tmp_path / "planted.html"
    path.write_text(busy.report().read_text(encoding="utf-8").replace("</main>", planted), encoding="utf-8")
    with browser.new_context(offline=True) as context:
        page = context.new_page()
        page.goto(path.as_uri())
        assert page.title() != "ran"
        assert page.is_visible("#planted")


def test_nothing_overflows_a_phone_or_a_tablet(browser, poisoned):
    outside = """[...document.querySelectorAll('main *:not(thead, thead *)')]
        .filter(e => e.getBoundingClientRect().right > innerWidth).map(e => e.outerHTML.slice(0, 80))"""
    with visiting(browser, poisoned, 360) as page:
        page.evaluate(OPEN_ALL)
        for width in (360, 840):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate(outside) == []
            assert page.evaluate("document.documentElement.scrollWidth") == width


def test_dark_differs_from_light_and_both_can_be_read(browser, busy):
    backgrounds = set()
    with visiting(browser, busy.report()) as page:
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
            assert page.evaluate(WORST_CONTRAST) >= 4.5
    assert len(backgrounds) == 2


def test_a_link_opens_the_evidence_and_a_plot_agrees_with_its_axis(browser, project):
    release = project.show().decision
    with visiting(browser, project.report()) as page:
        evidence = page.locator(f"#decision-{release.id}")
        assert not evidence.is_visible()
        page.get_by_role("link", name="See the evidence").click()
        evidence.get_by_role("heading", name="Guards").wait_for(timeout=10_000)

        def middle(locator):
            box = locator.bounding_box()
            return box["x"] + box["width"] / 2

        ticks = page.locator("#versions .head svg").first.locator("text").all()[1:]
        (low, left), (high, right) = (
            (float(tick.text_content().replace("−", "-")), middle(tick)) for tick in (ticks[0], ticks[-1])
        )
        dot = middle(page.locator("#versions circle").first)
        drawn = low + (high - low) * (dot - left) / (right - left)
        assert drawn == pytest.approx(100 * release.details["evidence"]["gain"]["estimate"], abs=0.5)
