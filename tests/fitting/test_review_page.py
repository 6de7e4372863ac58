"""The review page in a real browser, from opening it to a second fit."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import pll_jax
from tests.cli.tables import ROWS, TRUTH, column, figure, parse, run, table, write

HOSTILE = '</script><img src=x onerror="document.title=1">&amp; =1+1\n\u202e"'
NAMES = ("cat", "=<b>fox, red", "lynx")
LINEAR = "--method=loo-linear"


@pytest.fixture(scope="module")
def browser():
    names = ("chromium", "chromium-browser", "google-chrome")
    if not (program := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("needs Chromium or Chrome on the PATH")
    from playwright.sync_api import sync_playwright

    is_root = hasattr(os, "geteuid") and os.geteuid() == 0  # Whom Chromium's sandbox refuses.
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, chromium_sandbox=not is_root)


@pytest.fixture
def page(browser, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with browser.new_context(offline=True) as context:
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: faults.append(message.text))
        yield page
        assert faults == []


def shown_row(page):
    return int(page.inner_text("#content h2").split()[-1]) - 1


def saved(page, button):
    with page.expect_download() as download:
        page.click(button)
    download.value.save_as(name := download.value.suggested_filename)
    return name, parse(Path(name).read_text("utf-8-sig"))


def test_from_opening_it_to_a_second_fit(page, capsys):
    rows = [row | {"note": f"{HOSTILE} leaf {row['id']}"} for row in table()]
    for row in rows:
        row["species"] = row["species"].replace("fox", NAMES[1]).replace(" or ", "/")
    flags = (write("t.csv", rows), LINEAR, "--text=note", "--separator=/")
    run(capsys, "disambiguate", *flags, "--review=6", "-o", "review.html")
    page.goto(Path("review.html").resolve().as_uri())
    first = shown_row(page)
    assert page.text_content("blockquote") == rows[first]["note"]
    assert page.locator("dd").all_inner_texts() == [f"{rows[first][x]:g}" for x in "abc"]
    assert (page.locator("img, b").count(), page.title()) == (0, "Review of t")

    page.keyboard.press("2")
    assert page.inner_text("#left") == "11 of 12 left"
    page.keyboard.press("Backspace")
    assert (shown_row(page), page.inner_text("#left")) == (first, "12 of 12 left")
    page.keyboard.press("?")
    expected = {first: "?"}
    row = shown_row(page)
    (other,) = {*NAMES} - {*rows[row]["species"].split("/")}
    page.keyboard.type(other[-3:].upper() + "\n")
    expected[row] = other
    expected[shown_row(page)] = "cat|lynx"
    page.keyboard.type("+lynx\ncat\n\n")
    page.reload()
    assert page.inner_text("#left") == "9 of 12 left"
    while page.is_visible("#question"):
        row = shown_row(page)
        expected[row] = name = NAMES[TRUTH[row]]
        page.keyboard.press(
            page.locator("#choices button", has_text=name).locator("kbd").inner_text()
        )

    name, sheet = saved(page, "#save")
    assert [int(each) - 1 for each in column(sheet, "id")] == [*expected]
    assert column(sheet, "verified") == [
        x.replace(NAMES[1], f'["{NAMES[1]}"]') for x in expected.values()
    ]
    result = run(capsys, "fit", *flags, "--verified", name, "--use-truth", "-o", "m")
    right = [x["review"] == "random" for x in sheet[3:]]
    assert figure(result.out, "disambiguation accuracy on the random sample") == (sum(right), 6)
    labels = column(
        parse(run(capsys, "disambiguate", *flags, "--verified", name, "--use-truth").out), "label"
    )
    assert labels[[*expected][1]].lstrip("'") == other


@pytest.mark.filterwarnings("ignore::pll_jax.PLLWarning")
def test_photographs_at_a_phones_width_and_a_review_that_is_replaced(page):
    colours, rows = np.random.default_rng(0).integers(256, size=(ROWS, 3)), []
    for row, colour, label in zip(table(), colours.tolist(), TRUTH, strict=True):
        Image.new("RGB", (1200, 900), tuple(colour)).save(photo := f"{row['id']}.png")
        rows.append({"id": row["id"], "photo": photo, "label": f"{label + 1}|{label + 2}"})
    fit = pll_jax.fit(pll_jax.load_data(write("t.csv", rows), images="photo"), "loo-linear")
    fit.review("review.html", 2)
    page.set_viewport_size({"width": 360, "height": 640})
    page.goto(Path("review.html").resolve().as_uri())
    page.locator("img").screenshot(path="seen.png")
    seen, row = Image.open("seen.png").convert("RGB"), shown_row(page)
    np.testing.assert_allclose(seen.getpixel(np.array(seen.size) // 2), colours[row], atol=4)
    for each in page.locator("button:visible, input, img").all():
        box = each.bounding_box()
        assert 0 <= box["x"] <= 360 - box["width"]
        assert 0 <= box["y"] <= 640 - box["height"] <= 600

    page.keyboard.type("4\n")  # The class of that name, and not the fourth.
    page.locator("#choices button").first.dblclick()
    fit.review("review.html", 3)
    page.reload()
    assert page.inner_text("#left") == "6 of 6 left"
    _, sheet = saved(page, "#rescue")
    assert column(sheet, "verified") == ["4", sheet[1]["candidates"][0]]
    assert int(sheet[0]["id"]) - 1 == row
