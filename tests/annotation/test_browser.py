from spacy_supercd.annotation.doccano.team import share_out

# The middle of the left and right edges of a word, in the text that is being annotated
EDGES = """word => {
    const nodes = [...document.querySelectorAll("svg text")].map(each => each.firstChild);
    const node = nodes.find(each => each?.data?.includes(word)), range = new Range();
    range.setStart(node, node.data.indexOf(word));
    range.setEnd(node, node.data.indexOf(word) + word.length);
    const box = range.getBoundingClientRect();
    return [box.left + 1, box.right - 1, box.top + box.height / 2];
}"""


def test_an_annotator_corrects_marks_and_confirms_in_the_browser(
    page, admin, colleague, push, pull, answers, rounds, tmp_path
):
    (first,) = rounds()
    first.tasks[0].text = "😀😀 in Paris with Ramen today"
    first.save()
    remote = push()
    colleague.join_newest_project()
    page.goto(f"{admin.url}/auth")
    page.get_by_label("Username").fill(colleague.name)
    page.get_by_label("Password", exact=True).fill(colleague.password)
    page.get_by_role("main").get_by_role("button", name="Login").click()
    page.wait_for_url("**/projects")
    page.goto(share_out(remote, [])[0])

    def choose(label):
        with page.expect_response(
            lambda reply: "/spans" in reply.url and reply.request.method != "GET"
        ):
            page.locator(".menuable__content__active .v-list-item", has_text=label).last.click()
        page.wait_for_load_state("networkidle")

    page.get_by_text("CITY: why").wait_for()
    page.locator("svg text", has_text="CITY").click()
    choose("DISH")
    page.locator("svg text", has_text="DISH").wait_for()
    left, right, height = page.evaluate(EDGES, "Ramen")
    page.mouse.move(left, height)
    page.mouse.down()
    page.mouse.move(right, height, steps=5)
    page.mouse.up()
    choose("CITY")
    page.locator("svg text", has_text="CITY").wait_for()
    with page.expect_response("**/states"):
        page.keyboard.press("Enter")

    pull()
    assert answers() == [[("Paris", "DISH"), ("Ramen", "CITY")], "pending", "pending"]
