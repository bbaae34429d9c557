import shutil

import pytest

from wildflare.server import Key

pytestmark = pytest.mark.full

MARKUP = "<img src=x onerror=\"document.title='run'\"></textarea><script>document.title='run'</script>&amp;"
QUIET = [
    *("--disable-gpu", "--disable-quic", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)


@pytest.fixture
def visit(browser, serve):
    """visit(yaml, **settings) opens the playground. It must ask only its server, and raise no error."""
    page, faults = browser.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))

    def visit(*policy, **settings):
        url = str(serve(*policy, **settings).base_url)
        page.on("request", lambda request: request.url.startswith(url) or faults.append(request.url))
        page.goto(url)
        return page

    yield visit
    page.close()
    assert faults == []


def test_typing_shows_each_stage_and_markup_stays_text(visit):
    page = visit()
    question = f"😀 {MARKUP} a@example.com"
    page.fill("#question", question)
    page.fill("#draft", f"{MARKUP} 😀 b@example.com")
    page.wait_for_selector("[data-stage=output]")
    assert page.inner_text("[data-stage=input] .marked") == question
    assert page.locator("mark").all_inner_texts() == ["a@example.com", "b@example.com"]
    assert page.locator("ins").all_inner_texts() == ["<EMAIL_1>", "[REDACTED]"]
    assert page.inner_text(".outcome .text") == f"{MARKUP} 😀 [REDACTED]"
    assert page.inner_text("[data-stage=input] .figures") == "1.00 ≥ 0.50"
    assert (page.locator("main img, main script").count(), page.title()) == (0, "Wildflare playground")


def test_a_trial_is_tried_its_mistakes_are_shown_by_line_and_it_is_reset(visit):
    page = visit()
    page.fill("#question", "a wombat")
    page.wait_for_selector(".outcome.allow")
    served = page.input_value("#policy")

    page.fill("#policy", served.replace("quokka", "wombat").replace("Not in.", "<b>No</b>"))
    assert page.inner_text(".outcome.block .text") == "<b>No</b>"
    assert page.inner_text("#in-use") == "trial of policy"

    page.fill("#policy", served.replace("words: [quokka]", "file: <img>.txt", 1))
    page.click("#problems button:text('Line 4')")
    assert "cannot set 'file'" in page.inner_text("#problems")
    assert "file: <img>.txt" in page.inner_text("#lines .faulty")
    assert page.eval_on_selector("#policy", "it => it.value.substr(it.selectionStart, 5)") == "file:"
    page.keyboard.press("Enter")
    assert "{\n    file:" in page.input_value("#policy")

    page.click("#reset")
    page.wait_for_selector(".outcome.allow")
    assert (page.input_value("#policy"), page.inner_text("#problems")) == (served, "")


def test_it_asks_for_a_key_and_offers_the_policys_tests(visit, monkeypatch):
    monkeypatch.setenv("SHOP_KEY", "open sesame")
    policy = """
        output: [{id: unsupported, detect: hallucination}, {id: fix, repair: evidence, fixes: [unsupported]}]
        tests:
          - name: <i>figure</i>
            output: Returns are accepted within 90 days.
            context: [Returns are accepted within 30 days.]
            expect: {action: modify}
    """
    page = visit(policy, keys=[Key("SHOP_KEY")], playground=True)
    page.fill("#key", "open sesame")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="<i>figure</i>").click()
    assert (page.inner_text("del"), page.inner_text("ins")) == ("90", "30")
    assert page.is_hidden("#sign-in")
