"""The console in real Chromium."""

import re
import subprocess
from itertools import takewhile

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from node.console.app import make_app
from node.console.routes.pages import router
from tests.support import needs
from tests.support.images import inbreast_study, left_cc, saved, study
from tests.support.peers import HOST, MAMMOCAD, destination, mammocad, wait_for
from tests.support.web import PASSWORD, first_finding

PATIENCE_MS = 180_000
expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture
def page():
    """No test passes if a script fails, or if anything is asked of another host."""
    flags = ["--no-proxy-server", "--disable-background-networking"]
    with sync_playwright() as playwright:
        program, faults = needs.program("chromium", "chromium"), []
        browser = playwright.chromium.launch(executable_path=program, args=flags)
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda x: "Content Security" in x.text and faults.append(x.text))
        page.on("request", lambda x: x.url.startswith(f"http://{HOST}:") or faults.append(x.url))
        yield page
        browser.close()
    assert not faults


def log_in(page, url, name="administrator", password=PASSWORD):
    page.goto(url)
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Log in").click()
    page.wait_for_url(url)


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=3)
    page.mouse.up()


def middle(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_a_real_study_from_its_arrival_to_its_findings_and_a_retried_delivery(page, node, orthanc):
    node.configure(destination(orthanc.port, results=["cad-sr"]), trials=2)
    arguments = "user", "add", "ada", "--role", "administrator", "--config", node.config
    mammocad(*arguments, input=PASSWORD, check=True)
    node.start()
    orthanc.start(AcceptedTransferSyntaxes=["1.2.840.10008.1.2.4.50"])
    log_in(page, f"http://{HOST}:{node.http_port}/studies", "ada")
    expect(page.get_by_text("No study matches.")).to_be_visible()

    node.send(inbreast_study(), "-xt")
    page.get_by_role("link", name="INbreast").click()
    page.get_by_role("button", name="L CC mass 1").click()
    expect(page.locator(".pane figcaption b")).to_have_text(["R CC", "L CC", "R MLO", "L MLO"])
    expect(page.locator("#finding")).to_contain_text("spiculated margin")
    expect(page.locator("details[open] .budget")).to_contain_text("image noise")
    interval = page.locator("details[open] .interval")
    usual = interval.inner_text()
    page.get_by_label("Coverage").select_option(label="68%")
    expect(interval).not_to_have_text(usual)
    page.keyboard.press("Escape")
    page.get_by_role("button", name="L CC cluster 1").click()
    expect(page.locator("#finding")).to_contain_text(re.compile("Rules that fired.*Towards", re.S))

    expect(page.locator("#standing")).to_contain_text("does not take this kind of object")
    orthanc.process.kill()
    orthanc.process.wait()
    orthanc.start()
    page.get_by_role("button", name="Retry").click()
    expect(page.locator("#standing .badge")).to_have_text("Delivered")
    assert len(orthanc.results()) == 1
    page.get_by_role("link", name="Overview").click()
    page.get_by_role("button", name="Echo").click()
    expect(page.locator("#toast")).to_have_text("pacs answers.")


def test_every_route_is_refused_without_a_login(page, bench, console, monkeypatch):
    bench.answer(left_cc())
    apps = []
    monkeypatch.setattr(
        "node.console.server.make_app", lambda x: apps.append(make_app(x)) or apps[0]
    )
    client = console()
    values = {"number": 1, "revision": 1, "image": 1, "finding": "mass-1", "opinion": 1}
    listed = {
        (m.upper(), path) for path, methods in apps[0].openapi()["paths"].items() for m in methods
    }
    pages = {("GET", x.path) for x in router.routes} | {
        ("GET", "/api/openapi.json"),
        ("GET", "/else"),
    }
    public = {"/api/login", "/health", "/metrics"}
    routes = [
        (m, path.format(**values, name="cad-sr.dcm"))
        for m, path in listed | pages
        if path not in public
    ]
    assert len(routes) > 30
    viewer = client.as_user("administrator")
    page.goto(f"{client.url}/login")
    for method, path in routes:
        script = "([method, path]) => fetch(path, {method}).then(x => [x.status, x.url])"
        status, url = page.evaluate(script, [method, path])
        assert status == 401 if path.startswith("/api") else "/login?" in url, path
        assert method != "GET" or path == "/else" or viewer.get(path)


def test_reading_a_study(page, bench, console):
    name = "</a><script>throw 1</script>"
    bench.answer(*study(PatientName=name, AccessionNumber='"><b>', ManufacturerModelName=name))
    client = console()
    log_in(page, f"{client.url}/devices", "viewer")
    expect(page.get_by_role("heading", name=name)).to_be_visible()
    page.get_by_role("link", name="Studies").click()
    page.get_by_label("Search").fill("nobody")
    expect(page.get_by_text("No study matches.")).to_be_visible()
    page.get_by_label("Search").fill("throw")
    page.get_by_role("link", name=name).click()
    assert "throw" not in page.title() + page.url
    expect(page.get_by_role("heading", name=name)).to_be_visible()

    pane = page.locator('.pane[data-label="L CC"]')
    mark, expect_shown = pane.locator(".mark").last, expect(pane).to_have_attribute
    expect_shown("data-shows", "preview")
    page.get_by_label("Masses").uncheck()
    expect(mark).to_be_hidden()
    page.get_by_label("Masses").check()

    def grey_at_mark():
        script = """(canvas, [x, y]) => { const box = canvas.getBoundingClientRect();
            return canvas.getContext("2d").getImageData(x - box.x, y - box.y, 1, 1).data[0] }"""
        return pane.locator("canvas").evaluate(script, middle(mark))

    place, width = middle(mark), mark.bounding_box()["width"]
    page.mouse.move(*place)
    for _ in range(8):
        page.mouse.wheel(0, -100)
    expect_shown("data-shows", "full")
    assert mark.bounding_box()["width"] > 4 * width
    assert middle(mark) == pytest.approx(place, abs=12)
    bright = grey_at_mark()
    assert bright > 140
    page.get_by_label("Window").check()
    drag(page, place, (place[0], place[1] + 200))
    wait_for(lambda: grey_at_mark() < bright - 60)
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Reset").click()
    expect_shown("data-shows", "preview")

    page.mouse.click(*middle(mark))
    page.get_by_role("button", name="Agree", exact=True).click()
    page.get_by_role("button", name="Close").click()
    expect(page.get_by_role("button", name="L CC mass 1")).to_contain_text("agree")
    page.get_by_role("button", name="Mark a missed one").click()
    x, y = middle(mark)
    drag(page, (x - 10, y - 10), (x + 10, y + 10))
    expect(page.locator("#missed-list")).to_contain_text("L CC missed mass")
    page.locator("#density").get_by_label("d", exact=True).check()
    expect(page.locator("#own-asymmetry")).to_contain_text("Asymmetry, CC: degree")
    page.reload()
    expect(pane.locator(".own rect")).to_be_visible()
    viewer = client.as_user("viewer")
    agreed, drawn = (
        x["box"] for x in viewer.get(f"/api{first_finding(viewer)[0]}/reading")["opinions"]
    )
    assert np.add(drawn[:2], drawn[2:]) / 2 == pytest.approx(
        np.add(agreed[:2], agreed[2:]) / 2, abs=10
    )

    bench.change("DELETE FROM users")
    page.wait_for_url("**/login?*")


def test_the_demo_finds_its_lesions_and_leaves_a_console_that_takes_files(page, tmp_path, stack):
    command = [*MAMMOCAD, "demo", "--serve", "--out", tmp_path / "demo"]
    demo = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
    stack.callback(demo.kill)
    printed = "".join(takewhile(lambda line: "Ctrl-C" not in line, demo.stdout))
    marks = ("L CC: mass 1", "L MLO: mass 1", "R CC: cluster 1", "R MLO: cluster 1")
    pictures = [str(path) for path in tmp_path.glob("demo/results/*/1/*.png")]
    assert len(pictures) == 5
    expected = ("got 11 DICOM objects", "RESEARCH", *marks, *pictures)
    assert [x for x in expected if x not in printed] == []
    url, password = (line.split()[-1] for line in printed.splitlines()[-2:])
    log_in(page, f"{url}/", "demo", password)
    expect(page.get_by_role("link", name="SYNTHETIC")).to_be_visible()
    page.get_by_role("link", name="Try it").click()
    page.locator("[type=file]").set_input_files(saved([left_cc()], tmp_path))
    expect(page.get_by_role("button", name="L CC mass 1")).to_be_visible()
    expect(page.locator("#standing")).to_contain_text("it was uploaded")
    demo.terminate()
    assert demo.wait(timeout=60) == 0
