"""The web page in real Chromium."""

import asyncio
import re
import shutil
from functools import partial

import pytest
from playwright.async_api import async_playwright, expect

from support import ENDLESS, keys, running

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
on_a_phone = pytest.mark.parametrize("page", [375], indirect=True)
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
async def browser():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    async with async_playwright() as playwright:
        yield await playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture(scope="module")
def site(environment, tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    with running(folder, api_keys=keys(ann={}, bob={}), drain_seconds=0.5) as server:
        yield server


@pytest.fixture
async def page(browser, site, tmp_path, request):
    """It leaves pictures of its last state in the test's folder."""
    server, width = site, getattr(request, "param", 1280)
    permissions = ["clipboard-read", "clipboard-write"]
    context = await browser.new_context(
        base_url=server.url, permissions=permissions, viewport={"width": width, "height": 800}
    )
    page, faults = await context.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda sent: "//127.0.0.1:" in sent.url or faults.append(sent.url))
    await page.goto("/")
    await give_key(page, "ann")
    yield page
    for scheme in ("light", "dark"):
        await page.emulate_media(color_scheme=scheme)
        await page.screenshot(path=tmp_path / f"{scheme}.png", full_page=True)
    overflow = await page.evaluate("document.documentElement.scrollWidth") - width
    await context.close()
    assert (faults, overflow) == ([], 0)


async def give_key(page, key):
    await page.get_by_label("API key").fill(key)
    await page.get_by_label("API key").press("Enter")


def editor(page):
    return page.get_by_role("textbox", name="Lean")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


TEXT = "[...document.querySelectorAll('.cm-line')].map((line) => line.textContent).join('\\n')"
FORGET_DRAFTS = """localStorage.clear();
for (const n of Object.keys(sessionStorage)) if (n !== 'key') sessionStorage.removeItem(n)"""
BEFORE_CURSOR = """() => {
  const range = getSelection().getRangeAt(0).cloneRange();
  range.setStart(document.querySelector('.cm-content'), 0);
  return range.toString();
}"""


async def shows(page, text):
    for _ in range(200):
        if await page.evaluate(TEXT) == text:
            return
        await page.wait_for_timeout(50)
    assert await page.evaluate(TEXT) == text


async def ends(page, status):
    await expect(page.get_by_role("status")).to_have_text(status)


async def prove(page, text):
    await editor(page).fill(text)
    await button(page, "Prove").click()


async def test_typing_a_theorem_and_following_its_proof(page):
    await editor(page).fill("")
    await editor(page).press_sequentially(r"theorem t (p q : Prop) : p \and q \to q := by sorry")
    await editor(page).press("Control+Enter")
    await ends(page, "proved")
    await button(page, "Copy").click()
    copied = await page.evaluate("navigator.clipboard.readText()")
    assert copied.startswith("theorem t (p q : Prop) : p ∧ q → q") and "sorry" not in copied
    await page.evaluate(FORGET_DRAFTS)
    await page.reload()
    await shows(page, "theorem t (p q : Prop) : p ∧ q → q := by sorry")


@on_a_phone
async def test_abbreviations_are_those_of_the_extension(page):
    typed = {
        r"\alpha": "α",  # at once, since no other begins like it
        r"\le \l \foral ": "≤ ← ∀ ",
        r"\a\b)": "αβ)",
        r"\<>x": "⟨x⟩",
        r"\\n \McA": "\\n 𝒜",
        r"\to": r"\to",
    }
    for keys_, text in typed.items():
        await editor(page).fill("")
        await editor(page).press_sequentially(keys_)
        await shows(page, text)
    await editor(page).press("Tab")
    await shows(page, "→")
    method = await page.context.new_cdp_session(page)
    for word in ("\\", "and", " \\or x"):  # as a phone's keyboard composes and commits them
        place = {"selectionStart": len(word), "selectionEnd": len(word)}
        await method.send("Input.imeSetComposition", {"text": word, **place})
        await method.send("Input.insertText", {"text": word})
    await shows(page, "→∧ ∨ x")


async def test_a_draft_outlasts_a_reload_an_example_and_a_past_job(page):
    await prove(page, "theorem past : True := sorry")
    await ends(page, "proved")
    await page.goto("/")
    await editor(page).fill("theorem mine")
    await page.get_by_label("Seconds").fill("7")
    await page.get_by_label("Planner").select_option("off")
    await page.reload()
    await shows(page, "theorem mine")
    await expect(page.get_by_label("Seconds")).to_have_value("7")
    await expect(page.get_by_label("Planner")).to_have_value("off")
    example = partial(page.get_by_label("Examples").select_option, "Logic")
    for leave in (example, page.get_by_role("link", name="past", exact=True).first.click):
        await leave()
        await expect(editor(page)).not_to_have_text("theorem mine")
        await page.get_by_label("Earlier drafts").select_option(label="theorem mine")
        await button(page, "Open draft").click()
        await shows(page, "theorem mine")


async def test_a_double_click_is_one_job_and_an_edit_marks_its_result(page):
    await editor(page).fill("theorem clicked_100 : True := sorry")
    await button(page, "Prove").dblclick(delay=40)
    await ends(page, "proved")
    await page.get_by_label("Filter by name").fill("CLICKED_1")
    await expect(page.locator("#jobs li")).to_have_text([re.compile("clicked_100proved")])
    await page.get_by_label("Filter by status").select_option("invalid")
    await expect(page.get_by_text("No job fits")).to_be_visible()
    await expect(page.locator("#stale")).to_be_hidden()
    await editor(page).fill("theorem clicked_100 : False := sorry")
    await expect(page.locator("#stale")).to_contain_text("belongs to an earlier text")
    await page.reload()
    await expect(page.locator("#stale")).to_be_visible()
    await button(page, "Show that text").click()
    await expect(page.locator("#stale")).to_be_hidden()


@on_a_phone
async def test_stopping_keeps_the_easy_proofs_each_in_its_row(page):
    easy = "".join(f"theorem easy{n} (a : Nat) : a < a + {n} := by\n  sorry\n" for n in (1, 2, 3))
    await prove(page, easy + ENDLESS)
    await expect(page.locator("#summary")).to_contain_text("3 found")
    await button(page, "Stop and keep proofs").click()
    await expect(page.locator("#summary")).to_have_text("4 holes: 3 proved, 1 not proved")
    await expect(page.locator("#result ins")).to_have_text(["omega"] * 3)
    await page.locator(".hole b").nth(1).click()
    await expect(page.locator(".hole").nth(1).get_by_text("⊢ a < a + 2")).to_be_visible()
    await button(page, "Line 4").click()
    assert (await page.evaluate(BEFORE_CURSOR)).endswith("a < a + 2 := by  ")
    async with page.expect_download() as download:
        await page.get_by_role("link", name="Download").click()
    assert (await download.value).suggested_filename == "Partial.lean"
    for name in ("easy1", "conjecture"):
        await expect(page.get_by_role("treeitem").filter(has_text=name).first).to_be_visible()
    finished = easy.replace("sorry", "omega") + ENDLESS
    assert await asyncio.to_thread((await (await download.value).path()).read_text) == finished
    await button(page, "Put in editor").click()
    await shows(page, finished)


async def test_messages_are_in_the_page_s_words_and_offer_repair(page):
    await page.get_by_label("Seconds").fill("99999")
    await prove(page, ENDLESS)
    await expect(page.get_by_role("alert")).to_contain_text("limit")
    assert not re.search(r"budget|_seconds", await page.get_by_role("alert").inner_text())
    await page.get_by_label("Seconds").fill("0.3")
    await button(page, "Prove").click()
    await expect(page.locator("#holes")).to_contain_text("ran out of time. Raise Seconds")
    await page.get_by_label("Seconds").fill("")
    await prove(page, "theorem t (a b : Nat) : a + b = b + a := by rw [Nat.add_com]")
    await expect(page.locator("#notes")).to_contain_text("tick “Repair broken proofs”")
    await button(page, "Repair it").click()
    await expect(page.locator("#result ins")).to_contain_text("Nat.add_comm")
    await expect(page.get_by_role("treeitem").first).to_contain_text("✓ t, repaired")


async def test_opening_a_node_on_the_winning_path(page):
    await prove(page, "example : ∃ n : Nat, n * n = 9 ∧ n ≠ 0 := by sorry")
    await page.get_by_role("treeitem").filter(has_text="✓").filter(has_text="3 * 3").first.click()
    await expect(page.get_by_role("region", name="The chosen goal")).to_contain_text("in proof")
    await expect(page.locator("#node pre")).to_contain_text("⊢ 3 * 3 = 9")


@on_a_phone
async def test_a_plan(page):
    await page.get_by_label("Planner").select_option("always")
    await page.get_by_label("Lemmas above").uncheck()
    await page.get_by_label("Examples").select_option("One that needs a lemma")
    await button(page, "Prove").click()
    await expect(page.locator(".plan")).to_contain_text("proven, used")
    await ends(page, "proved")
    rows = page.get_by_role("treeitem")
    await expect(rows.filter(has_text="✓ lemma").first).to_be_visible()
    assert all(row.startswith("✓") for row in await rows.all_inner_texts())
    await expect(page.locator("#node td.error").first).to_be_hidden()
    await page.get_by_text(re.compile("failed tactic")).click()
    await expect(page.locator("#node td.error").first).to_be_visible()


async def test_a_counterexample(page):
    await page.get_by_label("Examples").select_option("A false statement")
    await button(page, "Prove").click()
    await expect(page.get_by_role("status")).to_have_text("refuted")
    await expect(page.locator("#holes")).to_contain_text("Counterexample")
    await expect(page.locator("#jobs li").first).to_contain_text("oopsrefuted")


async def test_a_watched_search_keeps_a_selection_and_a_cancel_outlasts_an_outage(page):
    await prove(page, ENDLESS)
    await expect(page.get_by_role("treeitem").nth(3)).to_be_visible()
    await expect(page.get_by_role("status")).to_have_text("running")
    await page.locator("#node pre").select_text()
    count = await page.locator("#count").inner_text()
    await expect(page.locator("#count")).not_to_have_text(count)
    assert "⊢" in await page.evaluate("getSelection().toString()")
    await page.route("**/jobs/**", lambda route: route.abort())
    await page.get_by_role("button", name="Cancel").click()
    await expect(page.get_by_role("alert")).to_contain_text("Trying again")
    await page.unroute("**/jobs/**")
    await ends(page, "cancelled")
    await expect(page.locator("#jobs li").first).to_contain_text("conjecturecancelled")


@on_a_phone
async def test_an_error_in_a_statement_is_marked_and_scrolled_to(page):
    far = "theorem Über : a = " + "0 + " * 60
    await prove(page, f"theorem first : True := trivial\ndef a := 1\n{far}x.y.z := by simp")
    await expect(page.locator(".cm-lint-marker-error")).to_have_count(1)
    await expect(page.locator("#notes")).to_contain_text("Lean rejects line 3. Its messages are")
    await expect(button(page, "Repair it")).to_be_hidden()
    await page.locator("#diagnostics").get_by_role("button", name="Line 3").first.click()
    assert (await page.evaluate(BEFORE_CURSOR)).endswith(far)
    await expect(page.locator(".cm-lintRange-error").first).to_be_in_viewport()
    await page.get_by_label("Filter by name").fill("über")
    await expect(page.locator("#jobs li")).to_have_text([re.compile("firstinvalid")])
    assert (await button(page, "Prove").bounding_box())["height"] >= 44


async def test_the_naturals_are_spelled_out_on_request(page):
    await prove(page, "theorem t (n : ℕ) : n ≤ n + 1 := by sorry")
    await button(page, "Write Nat for ℕ").click()
    await ends(page, "proved")
    await shows(page, "theorem t (n : Nat) : n ≤ n + 1 := by sorry")


async def test_nothing_typed_is_lost_by_an_example_a_reload_an_undo_or_back(page):
    await page.get_by_label("Seconds").fill("21")
    await prove(page, "theorem old : True := sorry")
    await ends(page, "proved")
    await button(page, "Put in editor").click()
    await editor(page).press("Control+z")
    await shows(page, "theorem old : True := sorry")
    await page.get_by_label("Examples").focus()
    for _ in range(3):
        await page.keyboard.press("ArrowDown")
    await expect(editor(page)).to_contain_text("theorem distribute")
    await editor(page).press("Control+z")
    await expect(editor(page)).to_contain_text("theorem gauss")
    await editor(page).fill("theorem typed")
    await page.get_by_label("Seconds").fill("")
    await page.reload()
    await shows(page, "theorem typed")
    assert "#job" not in page.url
    await page.get_by_role("link", name="old", exact=True).first.click()
    await shows(page, "theorem old : True := sorry")
    await expect(page.get_by_label("Seconds")).to_have_value("21")
    await page.go_back()
    await shows(page, "theorem typed")
    await expect(page.locator("#job")).to_be_hidden()


@on_a_phone
async def test_drafts_belong_to_their_key_and_can_be_deleted(page):
    await editor(page).fill("theorem of_ann")
    await button(page, "Forget key").click()
    await give_key(page, "bob")
    assert "of_ann" not in await page.evaluate("document.body.textContent")
    await button(page, "Forget key").click()
    await give_key(page, "ann")
    await expect(page.get_by_label("Earlier drafts")).to_have_text("theorem of_ann")
    await button(page, "Delete draft").click()
    assert "of_ann" not in await page.evaluate("JSON.stringify([localStorage, sessionStorage])")


async def test_a_loop_gets_its_lemma_and_the_line_buttons_follow(page):
    await page.get_by_label("Examples").select_option("A program with a loop")
    await button(page, "Prove").click()
    await ends(page, "proved")
    await expect(page.locator("#holes")).to_contain_text("Added above the theorem")
    await button(page, "Put in editor").click()
    await page.locator(".hole .line").click()
    assert (await page.evaluate(BEFORE_CURSOR)).endswith("x ≤ total xs := by  ")


async def test_html_stays_text(page):
    markup = "<img src=x onerror=alert(1)>"
    await prove(page, f'theorem «{markup}» : "{markup}" = "{markup}" := by sorry')
    for part in ("#result", "#holes b", "#node", "#tree", "#jobs"):
        await expect(page.locator(part)).to_contain_text(markup)
    assert await page.locator("img").count() == 0


async def test_a_tree_of_10000_nodes_by_keyboard(page):
    def node(at):
        edge = {"tactic": "intro", "score": -1, "policy": "p", "outcome": "open", "in_proof": False}
        tried = [edge | {"children": [(at + 1) % 10_000]}]
        return {"id": at, "hole": 0, "goal": f"⊢ goal {at}", "tried": tried}

    tree = {"nodes": list(map(node, range(10_000)))}
    await page.route("**/tree", lambda route: route.fulfill(json=tree))
    await prove(page, "example : True := sorry")
    await expect(page.get_by_role("status")).to_have_text("proved")
    await expect(page.locator("#count")).to_have_text("10000 goals")
    for key in ("End", "ArrowUp"):
        await page.get_by_role("tree").press(key)
    await expect(page.locator("#node pre")).to_have_text("⊢ goal 9998")
    await expect(page.get_by_role("treeitem", selected=True)).to_be_in_viewport()
    assert await page.get_by_role("treeitem").count() < 30


async def test_a_key_that_stops_working_or_is_forgotten_leaves_nothing_behind(page):
    await prove(page, "theorem secret : True := sorry")
    await ends(page, "proved")
    await page.evaluate(FORGET_DRAFTS)
    await page.reload()
    await ends(page, "proved")
    await page.wait_for_load_state("networkidle")
    await page.route("**/jobs?*", lambda route: route.fulfill(status=401, json={}), times=1)
    await page.get_by_label("Filter by status").select_option("proved")
    await expect(page.get_by_role("alert")).to_contain_text("That key was refused")
    everything = "document.body.textContent + JSON.stringify([localStorage, sessionStorage])"
    assert "secret" not in await page.evaluate(everything)
    await give_key(page, "ann")
    await ends(page, "proved")
    await button(page, "Forget key").click()
    await expect(page.get_by_label("API key")).to_be_visible()
    assert "secret" not in await page.evaluate(everything)
    assert await page.evaluate("sessionStorage.getItem('key')") is None
