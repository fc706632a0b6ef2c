"""Browser tests of the HTML that `show` generates."""

import numpy as np

from motionbook import data, experiments, gan, primitives, show

MOBILE_VIEWPORT = {"width": 390, "height": 800}
READ_GREY_LEVEL_JS = """video => {
    const context = document.createElement('canvas').getContext('2d');
    context.drawImage(video, 0, 0);
    return context.getImageData(50, 50, 1, 1).data[0];
}"""


def test_player_steps_through_every_frame_and_wraps_around(browser):
    page = browser.new_page(reduced_motion="reduce")
    grey_levels = np.arange(7, dtype=np.uint8) * 40  # each frame's grey level encodes its index
    page.set_content(show.play([np.broadcast_to(grey_levels[:, None, None], (7, 8, 8))], "Steps", 12.5).markup)
    page.wait_for_function("document.querySelector('video').readyState == 4")
    assert page.locator("video").evaluate("video => video.paused")  # prefers-reduced-motion disables autoplay

    clicks = [*(("Next", count % 7) for count in range(1, 9)), ("Previous", 0), ("Previous", 6)]
    for direction, expected_index in clicks:
        page.get_by_label(f"{direction} frame").click()
        frame_predicate = f"video => Math.round(({READ_GREY_LEVEL_JS})(video) / 40) == {expected_index}"
        page.wait_for_function(frame_predicate, arg=page.query_selector("video"))
        page.wait_for_function(f"document.querySelector('.frame').textContent == {expected_index}")
    page.get_by_text("Play").click()
    page.get_by_text("Pause").wait_for()


def test_static_sliders_select_the_prerendered_view(browser):
    slider_view = show.show_sliders(
        lambda digit, letter: show.render_images({"x": np.zeros((8, 8))}, f"{digit} and {letter}"),
        show.Slider("digit", range(3), initial=0),
        show.Slider("letter", ["p", "q"], initial="q"),
    )
    page = browser.new_page()
    page.set_content(slider_view.markup)
    page.get_by_label("digit").press("End")
    assert page.locator(".view figcaption").inner_text() == "2 and q"
    page.get_by_label("letter").press("Home")
    assert page.locator(".view figcaption").inner_text() == "2 and p"


def test_study_page_saves_votes_that_tally_attributes_to_the_selected_models(browser, tmp_path):
    study = experiments.make_study(gan.load(), gan.load(model="vgan"), data.load("puppets"))
    page = browser.new_page(viewport=MOBILE_VIEWPORT)
    page_errors = []
    page.on("pageerror", lambda error: page_errors.append(error))
    page.goto(show.write_study(study, tmp_path).as_uri())
    page.wait_for_function("[...document.querySelectorAll('video')].every(video => video.currentTime > 0)")
    assert page.evaluate("document.documentElement.scrollWidth") <= MOBILE_VIEWPORT["width"]

    model_names = np.ravel(study.key["pairs"])
    page.keyboard.press("ArrowLeft")
    page.click("#back")
    for trial_index in range(50):  # a scripted rater, who prefers TextureGAN to VGAN, and VGAN to FTGAN
        clip_indices = page.evaluate("voteButtons.map(button => study.pairs.flat().indexOf(button.firstChild.src))")
        displayed_models = model_names[clip_indices].tolist()
        preferred_model = "TextureGAN" if "TextureGAN" in displayed_models else "VGAN"
        page.keyboard.press(["ArrowLeft", "ArrowRight"][displayed_models.index(preferred_model)])
        if trial_index == 20:
            page.reload()
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(tmp_path / download.value.suggested_filename)

    summary = experiments.tally(tmp_path)
    assert summary.rater_count == 1
    assert summary.preferences["TextureGAN"].value == 100
    assert summary.preferences["FTGAN"].value == 0
    assert summary.rejection_reasons == []
    assert page_errors == []


def test_clustering_page_plays_offline_in_a_mobile_viewport(browser, patch_recordings, tmp_path):
    clustering = experiments.sort_videos(patch_recordings, primitives.MotionPrimitives(n_jobs=1))
    page = browser.new_page(viewport=MOBILE_VIEWPORT, offline=True)
    page.goto(show.write_groups(clustering, "<i>patches</i>", tmp_path).as_uri())
    assert page.locator("h1").inner_text() == "<i>patches</i>"
    assert page.locator("video").count() == len(patch_recordings)
    page.wait_for_function("document.querySelector('video').currentTime > 0")
    assert page.evaluate("document.documentElement.scrollWidth") <= MOBILE_VIEWPORT["width"]
