"""Browser tests of the built site, with external requests blocked. `make test-slow` builds the site first."""

import re
from importlib import import_module
from pathlib import Path
from urllib.parse import unquote, urlparse

import notebooks
import pytest

REPOSITORY_ROOT = Path(__file__).parents[2]
SITE_DIRECTORY = REPOSITORY_ROOT / "_build/html"
PAGE_PATHS = [
    f"{name}.html" for name in re.findall(r"(?:root|file): (\S+)", (REPOSITORY_ROOT / "_toc.yml").read_text())
]
MOBILE_VIEWPORT = {"width": 390, "height": 800}
FIND_LOW_CONTRAST_TEXT_JS = """() => {  // visible text whose contrast ratio with its background is under 3:1
    const context = document.createElement('canvas').getContext('2d', {willReadFrequently: true});
    const computeLuminance = colours => {  // of the colours composited over white, plus WCAG's offset of 0.05
        for (const colour of ['white', ...colours]) {
            context.fillStyle = colour;
            context.fillRect(0, 0, 1, 1);
        }
        const [r, g, b] = [...context.getImageData(0, 0, 1, 1).data].map(value => (value / 255) ** 2.2);
        return 0.05 + 0.2126 * r + 0.7152 * g + 0.0722 * b;
    };
    const listBackgrounds = element =>
        element ? [...listBackgrounds(element.parentElement), getComputedStyle(element).backgroundColor] : [];
    const computeContrastRatio = element =>
        computeLuminance([getComputedStyle(element).color]) / computeLuminance(listBackgrounds(element));
    return [...document.querySelectorAll('article *')]
        .filter(element => element.checkVisibility({visibilityProperty: true, opacityProperty: true}))
        .filter(element => [...element.childNodes].some(node => node.nodeType == Node.TEXT_NODE && node.data.trim()))
        .filter(element => Math.abs(Math.log(computeContrastRatio(element))) < Math.log(3))
        .map(element => element.outerHTML.slice(0, 120));
}"""


@pytest.fixture(scope="module")
def open_page(browser, serve_directory):
    """A function that opens a site page in a dark mobile viewport, and returns it and a live list of its errors."""
    base_url = serve_directory(SITE_DIRECTORY)

    def open_site_page(path):
        page = browser.new_page(viewport=MOBILE_VIEWPORT, color_scheme="dark")
        errors = []

        def block_request(route):
            errors.append(route.request.url)
            route.abort()

        def record_console_error(message):
            if message.type == "error":
                errors.append((message.text, message.location))

        page.route(lambda url: not url.startswith(base_url), block_request)
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", record_console_error)
        page.goto(base_url + path)
        return page, errors

    return open_site_page


@pytest.mark.parametrize("path", PAGE_PATHS)
def test_page_works_offline_in_a_dark_mobile_viewport(open_page, path):
    assert (SITE_DIRECTORY / path).stat().st_size < 5e6
    page, errors = open_page(path)
    page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
    page.wait_for_function("[...document.querySelectorAll('.math')].every(math => math.querySelector('mjx-container'))")
    assert page.locator("mjx-merror, article img:not([alt]), article img[alt=''], video:not([aria-label])").count() == 0
    paragraph_text = " ".join(page.locator("article p:not(:has(code))").all_inner_texts())
    assert not re.search(r"\$|\\[a-z]{3}|\*\*|```", paragraph_text)  # unrendered TeX or Markdown

    for slider in page.locator(".slider-row input").all():
        view = slider.locator("xpath=ancestor::div[1]").locator(".view")
        initial_markup = view.inner_html()
        slider.press("End" if slider.input_value() == "0" else "Home")
        assert view.inner_html() != initial_markup
        assert view.locator("img, video").count()
    for player in page.locator(".player").all():
        player.scroll_into_view_if_needed()
        page.wait_for_function("video => video.currentTime > 0", arg=player.locator("video").element_handle())
        player.get_by_text("Pause").click()
        assert player.locator("video").evaluate("video => video.paused")

    assert page.evaluate("document.documentElement.scrollWidth") <= MOBILE_VIEWPORT["width"]
    assert page.evaluate(FIND_LOW_CONTRAST_TEXT_JS) == []
    for url in map(urlparse, set(page.eval_on_selector_all("a[href]", "links => links.map(link => link.href)"))):
        if url.hostname == "127.0.0.1":
            target_html = (SITE_DIRECTORY / unquote(url.path[1:])).read_text("utf-8")
            assert not url.fragment or f'id="{unquote(url.fragment)}"' in target_html, url
    assert errors == []
    page.close()


def test_site_renders_formulas_and_sliders_from_file_urls(browser):
    page = browser.new_page(offline=True)
    for chapter, expected_count in (("02_optical_flow", 1), ("06_ftgan", 2), ("09_primitives", 3)):
        page.goto((SITE_DIRECTORY / f"book/{chapter}.html").as_uri())
        page.wait_for_selector("mjx-container")
        assert page.locator(".slider-group").count() == expected_count


@pytest.mark.parametrize(("query", "expected_page"), [("aperture", "02_optical_flow"), ("Recogniser", "api")])
def test_search_lists_the_expected_page(open_page, query, expected_page):
    page, errors = open_page(f"search.html?q={query}")
    page.wait_for_selector(f"#search-results a[href*='{expected_page}']")
    assert errors == []


@pytest.mark.parametrize(
    "package", ["flow", "data", "gan", "primitives", "baselines", "experiments", "show", "coursework"]
)
def test_api_page_documents_every_public_function_and_class(package):
    module = import_module(f"motionbook.{package}")
    page_html = (SITE_DIRECTORY / "book/reference/api.html").read_text("utf-8")
    public_names = [name for name in module.__all__ if callable(getattr(module, name))]
    assert [name for name in public_names if f'id="motionbook.{package}.{name}"' not in page_html] == []


def test_site_contains_no_solution_and_links_to_colab_only_with_a_repository_url():
    text_paths = [path for path in SITE_DIRECTORY.rglob("*") if path.suffix in (".html", ".ipynb", ".py")]
    site_text = "".join(path.read_text("utf-8") for path in text_paths)
    assert "BEGIN SOLUTION" not in site_text
    assert not list(SITE_DIRECTORY.rglob("solutions"))
    for solution_path in notebooks.SOLUTION_PATHS:
        cells = notebooks.make_notebook(solution_path).cells
        solution_cells = [cell for cell in cells if "solution" in cell.metadata.get("tags", [])]
        assert not [cell for cell in solution_cells if cell.cell_type == "markdown" and cell.source[:50] in site_text]
    has_repository_url = 'url: ""' not in (REPOSITORY_ROOT / "_config.yml").read_text()
    assert ("colab.research.google.com/github" in site_text) == has_repository_url
