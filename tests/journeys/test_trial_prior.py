"""A trial prior for a regulator in Chromium, from an empty account to a bundle that recomputes.

The six clinicians are simulated. No step needs a terminal but the last, which is the reviewer's.
"""

import re
from datetime import timedelta

from click.testing import CliRunner
from playwright.sync_api import expect
from pypdf import PdfReader

from delphi.cli import main
from delphi.workflow.record.verification import verify
from tests.support.browser import assert_usable, press, press_in_meeting, signed_in, unfold
from tests.support.installation import NAMES, address
from tests.support.mail_server import link_in

PANEL = "\n".join(f"{address(k)}\t{NAMES[k]}\t{('Surgeons', 'Physicians')[k % 2]}" for k in range(6))
CONTROL, TREATED = "With usual care", "With the new treatment"
# Low, middle and high with usual care, then the same with the new treatment.
FIRST = [(15, 25, 40, 8, 18, 30), (20, 30, 45, 12, 22, 38), (10, 20, 35, 5, 12, 25)]
FIRST += [(25, 35, 55, 20, 32, 50), (18, 28, 40, 10, 20, 33), (30, 42, 60, 25, 40, 58)]
REVISED = [(18, 28, 40, 10, 20, 32), (20, 30, 42, 12, 22, 35), (15, 26, 38, 8, 17, 29)]
REVISED += [(22, 32, 46, 15, 26, 40), (18, 28, 40, 10, 20, 33), (28, 40, 58, 24, 38, 56)]
ENTRIES = {
    "Purpose": "To set the prior of a small trial, for which no earlier trial exists.",
    "Selection of experts": "Six simulated clinicians, three of each specialty.",
    "Conflicts of interest": "One advises the maker. They took part, and the group was told.",
    "Preparation and piloting": "The evidence is from a registry. The questions were not piloted.",
    "Facilitation": "A statistician led the meeting and gave no judgment.",
    "Deviations": "The revisions were collected in the meeting, so the second mailed round was not run.",
    "First sight of trial data": "The trial has not begun.",
    "Funding and approval": "No one paid for this simulated study.",
    "Limitations": "All six work in one country.",
}


class Job:
    def __init__(self, installation, mail_server, open_browser, folder):
        self.installation, self.mail_server, self.folder = installation, mail_server, folder
        self.desk = signed_in(installation, open_browser(1280))
        # Only the first runs scripts.
        self.phones = [open_browser(), *[open_browser(java_script_enabled=False)] * 5]

    def tab(self, name):
        self.desk.goto(self.home)
        follow(self.desk.get_by_role("navigation"), name)

    def steer(self, summary, button, reason=None):
        self.desk.goto(self.home)
        unfold(self.desk, summary)
        if reason:
            self.desk.get_by_label("Reason, for the record").filter(visible=True).fill(reason)
        press(self.desk, button)
        self.installation.go(timedelta(hours=1))

    def link(self, person):
        return link_in(self.mail_server.to(address(person), "round 1 is open")[0])

    def lead(self, button):
        press_in_meeting(self.desk, button)

    def download(self, name):
        with self.desk.expect_download(timeout=120_000) as download:
            self.desk.get_by_role("link", name=name).click(timeout=120_000)
        download.value.save_as(path := self.folder / download.value.suggested_filename)
        return path


def follow(place, name):
    link = place.get_by_role("link", name=name).first
    with link.page.expect_navigation():
        link.click()


def judge(phone, numbers, reason):
    for item, values in (("usual-care", numbers[:3]), ("new-treatment", numbers[3:])):
        for field, value in zip(("p5", "p50", "p95"), values, strict=True):
            phone.locator(f"[name='{item}.{field}']").fill(str(value))
        if not (box := phone.locator(f"[name='{item}.reason']")).is_visible():
            box.locator("xpath=ancestor::details/summary").click()
        box.fill(reason)


def plan(job):
    """Step 1, and the evidence of step 2."""
    desk = job.desk
    desk.get_by_role("radio", name="Trial prior").check()
    desk.get_by_label("Title").fill("Relapse within a year")
    press(desk, "Start the draft")
    follow(desk, CONTROL)
    desk.get_by_label("Wording").first.fill(f"{CONTROL}, what share of patients relapse within a year?")
    desk.get_by_label("Exactly what").fill("Adults in remission, at 12 months. A death counts as a relapse.")
    desk.get_by_label("Facts").fill("In a registry, 61 of 203 patients relapsed.")
    desk.get_by_label("Judgments of others").fill("The registry’s authors think that it misses mild cases.")
    desk.get_by_label("Tell the experts").select_option(label="To take it into account")
    registry = {"name": "registry.csv", "mimeType": "text/csv", "buffer": b"relapsed,patients\n61,203\n"}
    desk.get_by_label("Attach files").set_input_files(registry)
    press(desk, "Save the item")
    follow(desk, TREATED)
    desk.get_by_label("Wording").first.fill(f"{TREATED}, what share of patients relapse within a year?")
    press(desk, "Save the item")

    follow(desk.get_by_role("navigation", name="This draft"), "Method")
    desk.get_by_label("Weights by group").fill("Physicians: 2")
    desk.get_by_label("Listed").check()
    press(desk, "Save the method")
    expect(desk.get_by_role("alert")).to_contain_text("need a rationale")
    desk.get_by_label("Why this pool").fill("Physicians follow these patients up.")
    assert_usable(desk)
    press(desk, "Save the method")
    follow(desk.get_by_role("navigation", name="This draft"), "Panel")
    desk.get_by_label("Paste your panel").fill(PANEL)
    press(desk, "Add these people")
    expect(desk.locator("main")).to_contain_text("with unequal weights: Physicians 2")
    desk.get_by_label("Confidential: owners").check()
    press(desk, "Launch the study")
    job.home = desk.url
    job.installation.go(timedelta(hours=1))


def collect(job):
    """Steps 2 and 3."""
    for person, (phone, numbers) in enumerate(zip(job.phones, FIRST, strict=True)):
        phone.goto(job.link(person))
        expect(phone.locator("main")).to_contain_text("You will be named as a member of the panel")
        phone.get_by_label("agree to take part").check()
        press(phone, "Start")
        phone.get_by_label("Do you have an interest").fill("I advise the maker" if person == 2 else "None")
        press(phone, "Continue")
        for group in phone.locator("fieldset.item:has([type=radio])").all():
            group.get_by_role("radio").nth(1).check()
        for field, value in (("p5", "100"), ("p50", "400"), ("p95", "2000")):
            for box in phone.locator(f"[name$='.{field}']").all():
                box.fill(value)
        press(phone, "Check my answers")
        press(phone, "Go to the questions")
        if person == 0:
            unfold(phone, "Read the evidence (version 1)")
            expect(phone.locator("details.dossier")).to_contain_text("Facts: In a registry")
            judge(phone, (40, 25, 15, *numbers[3:]), "")
            expect(phone.locator(".error").first).to_be_visible()
            judge(phone, (0.15, 0.25, 0.4, *numbers[3:]), "")
            expect(phone.locator(".reading .warning").first).to_contain_text("Did you mean 15, 25 and 40?")
            judge(phone, numbers, "")
            # Not `check`, which looks at the box again, when the save may have taken it away.
            phone.get_by_label("My numbers hold for 25").click()
            expect(phone.locator("[data-item=new-treatment] .reading")).not_to_contain_text("have since")
        judge(phone, numbers, f"My clinic sees about {numbers[1]} in 100.")
        press(phone, "Review and finish")
        expect(phone.locator(".reading svg")).to_have_count(2)
        press(phone, "Finish")
    job.steer("Close the round now", "Close round 1")


def meet(job):
    """Steps 4 and 5."""
    desk = job.desk
    job.tab("Items")
    follow(desk, CONTROL)
    unfold(desk, "Issue new evidence")
    desk.get_by_label("Facts").fill("In a registry, 61 of 203 patients relapsed. In a cohort, 27 of 88 did.")
    desk.get_by_label("What is new").fill("A second study.")
    assert_usable(desk)
    press(desk, "Issue the evidence")

    job.tab("Record")
    follow(desk, "Hold a meeting")
    press(desk, "Open the room")
    for item in (CONTROL, TREATED):
        desk.get_by_role("checkbox", name=item).check()
    job.lead("Show their history")
    expect(desk.get_by_text("Each person’s curve, unnamed").first).to_be_visible()
    desk.get_by_label("New minute").fill("One member sees sicker patients than the trial will take.")
    job.lead("Add the minute")
    expect(desk.get_by_text("One member sees sicker patients")).to_be_visible()
    job.lead("Vote on them")
    for person, (phone, numbers) in enumerate(zip(job.phones, REVISED, strict=True)):
        phone.goto(job.link(person))
        press(phone, "Join the meeting")
        expect(phone.locator("details.dossier")).to_contain_text("27 of 88")
        judge(phone, numbers, "The cohort agrees with the registry." if person < 4 else "")
        phone.get_by_role("button", name="Send").click()
        expect(phone.get_by_text("Your ballot is in.")).to_be_visible()
    job.lead("Close the vote")

    for item, agreed in ((CONTROL, (22, 30, 39)), (TREATED, (10, 22, 42))):
        desk.get_by_role("checkbox", name=item).check()
        job.lead("Agree a quantity")
        for label, value in zip(("Low (5%)", "Middle (50%)", "High (95%)"), agreed, strict=True):
            desk.get_by_label(label).fill(str(value))
        desk.get_by_label("The group’s explanation").fill("Two studies point the same way.")
        desk.get_by_label("Any dissent").fill("One member expects more relapses.")
        job.lead("Record as agreed")
        expect(desk.get_by_label("Any dissent")).to_have_count(0)
        expect(desk.get_by_role("rowheader", name=re.compile("^(First|Current)$"))).to_have_count(2)
    unfold(desk, "End the meeting")
    job.lead("End it and make the report")
    expect(desk.get_by_text("The report is ready")).to_be_visible()
    job.steer("End the study", "End the study", "The group has agreed.")


def sign(job):
    """Step 6, led by the list of what is missing."""
    desk = job.desk
    job.tab("Record")
    assert_usable(desk)
    for topic, text in ENTRIES.items():
        follow(desk, f"{topic}: nothing has been entered")
        if topic == "Conflicts of interest":
            expect(desk.locator("main")).to_contain_text("I advise the maker")
        desk.get_by_role("textbox").first.fill(text)
        press(desk, "Add to the record")
    while desk.get_by_role("link", name="no answer").count():
        follow(desk, "no answer")
        desk.get_by_role("heading", name="Flags of round").wait_for()
        while (waiting := desk.locator("details", has_text="Answer this flag")).count():
            waiting.first.locator("summary").click()
            waiting.first.get_by_role("textbox").fill("The group saw this, and kept its judgment.")
            with desk.expect_navigation():
                waiting.first.get_by_role("button").click()
        job.tab("Record")
    expect(desk.get_by_text("Nothing is missing")).to_be_visible()
    desk.get_by_label("In what capacity").fill("trial statistician")
    press(desk, "Sign off")


def test_six_clinicians_give_a_prior_that_a_reviewer_computes_again(
    live_installation, mail_server, open_browser, pango, tmp_path
):
    job = Job(live_installation, mail_server, open_browser, tmp_path)
    for steps in (plan, collect, meet, sign):
        steps(job)

    pages = PdfReader(job.download("Elicitation dossier")).pages
    text = " ".join(word for page in pages for word in page.extract_text().split())
    assert "Signed off by Lead" in text and "issing" not in text
    for told in (
        *("I advise the maker", "Physicians follow these patients up", "6 people finished", "27 of 88"),
        *("One member sees sicker", "agreed 30 (22 to 39)", "One member expects more", "42% (30 to 60)"),
    ):
        assert told in text
    assert "Round 1: narrower than the panel’s own views" in text  # It is shown, though it needs no answer.
    assert "their best guess was" not in text
    assert [text.count(name) for name in NAMES[:6]] == [1] * 6

    done = CliRunner().invoke(main, ["recompute", str(job.download("Bundle"))])
    assert done.exit_code == 0 and "Signed off by Lead" in done.output and "Everything matches" in done.output
    assert verify(live_installation.site)
