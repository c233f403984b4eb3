"""The web page in real Chromium."""

import shutil

import pytest
from playwright.async_api import async_playwright, expect

from support import ENDLESS, keys, running

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
async def browser():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    async with async_playwright() as playwright:
        yield await playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
async def page(browser, server, tmp_path):
    """It leaves a picture of its last state in the test's folder."""
    permissions = ["clipboard-read", "clipboard-write"]
    context = await browser.new_context(base_url=server.url, permissions=permissions)
    page, faults = await context.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda sent: "//127.0.0.1:" in sent.url or faults.append(sent.url))
    await page.goto("/")
    yield page
    await page.screenshot(path=tmp_path / "page.png", full_page=True)
    await context.close()
    assert faults == []


async def prove(page, text):
    await page.get_by_role("textbox", name="Lean").fill(text)
    await page.get_by_role("button", name="Prove").click()


async def test_typing_a_theorem_and_following_its_proof(page):
    source = page.get_by_role("textbox", name="Lean")
    await source.fill("")
    await source.press_sequentially(
        r"theorem t : \forall p q : Prop, p \and q \to 1 \le 2 \and q := by sorry"
    )
    await expect(source).to_have_value("theorem t : ∀ p q : Prop, p ∧ q → 1 ≤ 2 ∧ q := by sorry")
    await source.press("Control+Enter")
    await expect(page.get_by_role("status")).to_have_text("proved")
    await page.get_by_role("button", name="Copy proof").click()
    copied = await page.evaluate("navigator.clipboard.readText()")
    assert copied.startswith("theorem t") and "sorry" not in copied
    await source.fill("")
    await page.reload()
    await expect(source).to_have_value("theorem t : ∀ p q : Prop, p ∧ q → 1 ≤ 2 ∧ q := by sorry")
    await expect(page.get_by_role("navigation").get_by_role("link").first).to_have_text("t")


async def test_opening_a_node_on_the_winning_path(page):
    await prove(page, "example : ∃ n : Nat, n * n = 9 ∧ n ≠ 0 := by sorry")
    await page.get_by_role("treeitem").filter(has_text="✓").filter(has_text="3 * 3").first.click()
    await expect(page.get_by_role("region", name="The chosen goal")).to_contain_text("in proof")
    await expect(page.locator("#node pre")).to_contain_text("⊢ 3 * 3 = 9")


async def test_a_plan(page):
    await page.get_by_label("Planner").select_option("always")
    await page.get_by_label("Examples").select_option("One that needs a lemma")
    await page.get_by_role("button", name="Prove").click()
    await expect(page.locator(".plan")).to_contain_text("proven, used")


async def test_a_counterexample(page):
    await page.get_by_label("Examples").select_option("A false statement")
    await page.get_by_role("button", name="Prove").click()
    await expect(page.get_by_role("status")).to_have_text("refuted")
    await expect(page.locator("#outcome")).to_contain_text("Counterexample")


async def test_watching_a_search_and_cancelling_it(page):
    await prove(page, ENDLESS)
    await expect(page.get_by_role("treeitem").nth(3)).to_be_visible()
    await expect(page.get_by_role("status")).to_have_text("running")
    await page.get_by_role("button", name="Cancel").click()
    await expect(page.get_by_role("status")).to_have_text("cancelled")


async def test_an_error_is_marked_on_its_line(page):
    await prove(page, "def a := 1\n\ntheorem t : a = x.y.z := by sorry")
    await expect(page.locator("#lines .error")).to_have_text("3")
    await page.get_by_role("button", name="Line 3").click()
    assert await page.evaluate("document.activeElement.selectionStart") == 28


async def test_html_stays_text_in_a_narrow_window(page):
    await page.set_viewport_size({"width": 360, "height": 700})
    markup = "<img src=x onerror=alert(1)>"
    await prove(page, f'theorem «{markup}» : "{markup}" = "{markup}" := by sorry')
    for part in ("#result", "#outcome h3", "#node", "#tree", "#jobs"):
        await expect(page.locator(part)).to_contain_text(markup)
    assert await page.locator("img").count() == 0
    assert await page.evaluate("document.documentElement.scrollWidth") <= 360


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


async def test_a_service_with_keys_asks_for_one(page, tmp_path):
    with running(tmp_path, api_keys=keys(ann={})) as guarded:
        await page.goto(guarded.url)
        field = page.get_by_label("API key")
        await field.fill("wrong")
        await field.press("Enter")
        await expect(page.get_by_role("alert")).to_have_text("That key was refused.")
        await field.fill("ann")
        await field.press("Enter")
        await prove(page, "example : True := sorry")
        await expect(page.get_by_role("status")).to_have_text("proved")
