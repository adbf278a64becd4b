"""A coordinator's whole job in Chromium, from an empty account to the thank-you mail.

Three groups rate 80 outcomes in three rounds. Behind the few who use a browser are 300 simulated experts.
"""

import re
from datetime import timedelta
from random import Random

from playwright.sync_api import expect

from delphi.workflow.accounts.coordinators import setup_token
from delphi.workflow.answers.entries import Note, Part, Submission
from delphi.workflow.answers.saving import finish, save_answers
from delphi.workflow.record.verification import verify
from delphi.workflow.studies.seats import find_seat, give_consent
from delphi.workflow.studies.studies import find_study
from tests.support.browser import assert_usable, press, unfold
from tests.support.builder_steps import build_and_launch
from tests.support.installation import PASSWORD, address
from tests.support.mail_server import link_in

GROUPS = ("Patients", "Surgeons", "Nurses")
ITEMS = [("Domain", "Outcome", "Help")] + [(f"Domain {k // 20}", f"Outcome {k}", "") for k in range(80)]
PANEL = [(address(k), f"Panellist {k}", GROUPS[k % 3]) for k in range(304)]
# People with a part to play. Everyone from 4 up is simulated.
ON_PHONE, REFUSED, ON_PAPER, SLOW = range(4)
NEW_ADDRESS, VOLUNTEER = "corrected@example.org", "volunteer@example.org"


class Job:
    def __init__(self, installation, mail_server, open_browser):
        self.installation, self.mail_server, self.open_browser = installation, mail_server, open_browser
        self.desk = open_browser(1280)

    def wait(self, **time):
        self.installation.go(timedelta(**time or {"seconds": 1}))

    def mailed(self, to, subject):
        self.wait()
        return link_in(self.mail_server.to(to, subject)[-1])

    def tab(self, name):
        self.desk.goto(self.home)
        self.desk.get_by_role("navigation").get_by_role("link", name=name, exact=True).click()

    def person(self, number):
        self.tab("Panel")
        self.desk.get_by_label("Find").fill(address(number))
        press(self.desk, "Look up")
        self.desk.get_by_role("link", name=f"Panellist {number}", exact=True).click()

    def steer(self, summary, button):
        self.desk.goto(self.home)
        unfold(self.desk, summary)
        press(self.desk, button)

    def simulate(self, number):
        """Outcome 0 splits patients from the rest; the others drift from low to high."""
        site, rng = self.installation.site, Random(number)
        for person in range(4, 304):
            link = link_in(self.mail_server.to(address(person), f"round {number} is open")[0])
            with site.db.read() as db:
                seat = find_seat(site, db, link.rpartition("/")[2], now=site.now())
            give_consent(site, seat, now=site.now())
            answers = {}
            for item in seat.round.items:
                k = int(re.sub(r"\D", "", seat.protocol.questions[item].text) or 79)
                centre = (8.5 if person % 3 == 0 else 1.5) if k == 0 else 1 + k / 10
                rating = min(max(round(rng.gauss(centre, 1.5 / number)), 1), 9)
                reason = f"As the only nurse on ward {person}" if (k, person) == (1, 5) else ""
                answers[item] = Submission(Part({"rating": str(rating)}, None), Part(Note(reason), None))
            save_answers(site, seat, seat.round, answers, now=site.now())
            finish(site, seat, seat.round, now=site.now())


def item(page, text):
    return page.locator("fieldset.item").filter(
        has=page.locator("legend", has_text=re.compile(rf"{text}\s*$"))
    )


def go_to(page, text):
    """Each expert has their own order, so an item can be on any page."""
    while not item(page, text).count():
        press(page, "Next page")
    return item(page, text)


def enter(page, link):
    page.goto(link)
    page.get_by_label("agree to take part").check()
    press(page, "Start")
    page.get_by_label("2 to 10 years").check()
    press(page, "Continue")


def to_review(page):
    while page.get_by_role("button", name="Next page").count():
        press(page, "Next page")
    press(page, "Review and finish")


def build(job):
    """Steps 1 to 3."""
    desk, site = job.desk, job.installation.site
    with site.db.read() as db:
        desk.goto(f"{site.base_url}/setup/{setup_token(site, db)}")
    for name, value in (("name", "Lead"), ("email", "lead@example.org"), ("password", PASSWORD)):
        desk.fill(f"[name={name}]", value)
    press(desk, "Create the account")

    def try_it(page):
        draft = page.url.rpartition("/")[0]
        page.goto(f"{draft}/method")
        page.locator("[name=review_gate]").check()
        press(page, "Save")
        page.goto(f"{draft}/mails/invitation")
        press(page, "test")
        job.wait()
        assert job.mail_server.to("lead@example.org", "round 1 is open")
        page.goto(f"{draft}/try")
        with page.expect_popup() as preview:
            page.get_by_role("button", name="Preview as an expert").click()
        expect(preview.value.get_by_label("agree to take part")).to_be_visible()
        page.get_by_label("Colleagues’ email addresses").fill("colleague@example.org")
        press(page, "Start the pilot")
        enter(preview.value, job.mailed("colleague@example.org", "is open"))
        go_to(preview.value, "Outcome 3").get_by_role("radio", name="1", exact=True).check()
        expect(preview.value.locator(".saving")).to_have_text("All changes saved")

    job.mail_server.refusals[address(REFUSED)] = "550 5.1.1 No such user"
    faults = [PANEL[7], ("not an address", "Panellist 999", "Nurses")]
    slug = build_and_launch(
        desk,
        template="Core outcome set",
        title="Knee",
        items=ITEMS,
        panel=PANEL + faults,
        before_launch=try_it,
    )
    job.home = desk.url
    with site.db.read() as db:
        job.installation.study = find_study(db, slug)
    job.wait()

    job.tab("Panel")
    unfold(desk, "Let people sign up")
    press(desk, "Open the sign-up link")
    visitor = job.open_browser()
    visitor.goto(re.search(r"http\S+/join/[\w-]+", desk.locator("main").inner_text())[0])
    visitor.fill("[name=email]", VOLUNTEER)
    press(visitor, "")
    visitor.goto(job.mailed(VOLUNTEER, "Confirm your address"))
    visitor.get_by_label("Your name").fill("Panellist 400")
    visitor.get_by_label("Patients").check()
    press(visitor, "Confirm and sign up")


def first_round(job):
    """Steps 4 to 7."""
    desk, phone, laptop = job.desk, job.open_browser(), job.open_browser(1280)
    link = job.mailed(address(ON_PHONE), "round 1 is open")
    enter(phone, link)
    go_to(phone, "Outcome 0").get_by_role("radio", name="9", exact=True).check()
    expect(phone.locator(".saving")).to_have_text("All changes saved")
    assert_usable(phone)
    laptop.goto(link)
    expect(go_to(laptop, "Outcome 0").get_by_role("radio", name="9", exact=True)).to_be_checked()
    item(laptop, "Outcome 0").locator(".why summary").click()
    with laptop.expect_popup() as asking:
        item(laptop, "Outcome 0").get_by_role("link", name="Ask what this means").click()
    asking.value.locator("textarea").fill("At rest, or walking?")
    press(asking.value, "")
    to_review(laptop)
    laptop.fill("#suggestion", "Sleeping through the night")
    press(laptop, "Finish")
    job.simulate(1)

    job.tab("Inbox")
    desk.locator("textarea[name=text]").fill("It means at rest.")
    press(desk, "Send to everyone")
    phone.reload()
    expect(item(phone, "Outcome 0")).to_contain_text("It means at rest.")

    job.person(REFUSED)
    expect(desk.locator("main")).to_contain_text("No such user")
    desk.get_by_label("Email address").fill(NEW_ADDRESS)
    desk.get_by_label("No, it was mistyped").check()
    press(desk, "Save and send")
    job.wait()
    assert job.mail_server.to(NEW_ADDRESS)
    phone.goto(f"{job.installation.site.base_url}/lost")
    phone.fill("[name=email]", address(SLOW))
    press(phone, "")
    assert job.mailed(address(SLOW), "Your link") == job.installation.link(SLOW)

    job.wait(days=12)
    assert job.mail_server.about("Reminder: round 1 of Knee") == sorted(
        [NEW_ADDRESS, address(ON_PAPER), address(SLOW)]
    )
    desk.goto(job.home)
    expect(desk.get_by_role("row", name="Patients")).to_contain_text("101")

    job.tab("Items")
    desk.get_by_role("link", name="Outcome 2", exact=True).click()
    desk.get_by_label("Wording").fill("The outcome 2")
    desk.get_by_label("No, it is a correction").check()
    press(desk, "Save as version 2")

    job.person(ON_PAPER)
    desk.get_by_role("link", name="Key in a paper form").click()
    item(desk, "Outcome 0").get_by_role("radio", name="2", exact=True).check()
    desk.get_by_label("agreed to take part").check()
    press(desk, "Save the paper form")

    deadline = job.installation.round(1).closes.date()
    desk.goto(job.home)
    unfold(desk, "Give more time")
    desk.get_by_label("New last day").fill(str(deadline + timedelta(2)))
    press(desk, "Extend round 1")
    job.person(SLOW)
    unfold(desk, "Give them more time")
    desk.get_by_label("Their last day").fill(str(deadline + timedelta(4)))
    press(desk, "Extend their deadline")
    job.installation.close(1)
    enter(phone, job.installation.link(SLOW))
    go_to(phone, "Outcome 0").get_by_role("radio", name="8", exact=True).check()
    expect(phone.locator(".saving")).to_have_text("All changes saved")
    job.wait(days=2, hours=1)
    assert job.installation.round(1).state == "closed"


def between_rounds(job):
    """Step 8, behind the review gate, and step 10's late joiner."""
    desk = job.desk
    desk.goto(job.mailed("lead@example.org", "waits for your review"))
    desk.get_by_role("link", name="Read it").click()
    expect(desk.locator(".attention").first).to_contain_text("Outcome 0")

    job.tab("Inbox")
    desk.get_by_role("link", name="Suggestions").click()
    desk.locator("[name^='tick.']").check()
    desk.get_by_label("Wording").fill("Sleep")
    press(desk, "Add the item")
    job.tab("Items")
    desk.get_by_role("link", name="Redact reasons on item 2", exact=True).click()
    unfold(desk, "Redact")
    desk.get_by_label("What the panel should read").fill("As a nurse")
    press(desk, "Show this instead")
    job.tab("Items")
    desk.get_by_role("link", name="Outcome 5", exact=True).click()
    with desk.expect_navigation():
        desk.get_by_role("link", name="open it in that round’s draft").click()
    unfold(desk, "Drop it")
    desk.get_by_label("Reason, for the record").fill("Agreed out")
    press(desk, "Drop the item")
    job.tab("Panel")
    desk.locator("[name^='applicant.']").check()
    press(desk, "Approve those ticked")
    desk.goto(job.home)
    press(desk, "Release it to the panel")
    job.installation.open(2)


def second_round(job):
    """Steps 9 to 11."""
    phone = job.open_browser()
    phone.goto(job.mailed(address(ON_PHONE), "round 2 is open"))
    split = go_to(phone, "Outcome 0")
    for words in (*GROUPS, "Your answer in round 1: 9"):
        expect(split).to_contain_text(words)
    split.get_by_role("radio", name="6", exact=True).check()
    split.get_by_role("link", name="What changed your mind?").click()
    split.locator("textarea").fill("The surgeons have a point")
    expect(go_to(phone, "Outcome 1")).to_contain_text("As a nurse")
    assert "on ward" not in phone.content() and not item(phone, "Outcome 5").count()
    to_review(phone)
    press(phone, "Finish")

    enter(phone, job.mailed(VOLUNTEER, "round 2 is open"))
    go_to(phone, "Outcome 0").get_by_role("radio", name="7", exact=True).check()
    expect(phone.locator(".saving")).to_have_text("All changes saved")
    job.simulate(2)

    for link, wish in (
        (job.installation.link(SLOW), "stop"),
        (job.installation.link(ON_PAPER), "leave"),
        (job.mailed(NEW_ADDRESS, "round 2 is open"), "erase"),
    ):
        phone.goto(f"{link}/leave")
        form = phone.locator(f"form:has([name=wish][value={wish}])")
        form.locator("[name=sure]").check()
        with phone.expect_navigation():
            form.get_by_role("button").click()
    job.steer("Close the round now", "Close round 2")
    press(job.desk, "Release it to the panel")


def test_from_an_empty_account_to_the_thank_you_mail(mail_server, live_installation, open_browser):
    job = Job(live_installation, mail_server, open_browser)
    for step in (build, first_round, between_rounds, second_round):
        step(job)
    job.steer("Open the round now", "Open round 3")
    job.wait()
    job.simulate(3)
    live_installation.close(3)

    desk = job.desk
    desk.goto(job.home)
    press(desk, "Release it to the panel")
    press(desk, "Send the thank-you mail")
    job.wait()
    thanked = mail_server.about("Thank you for taking part")
    assert thanked == sorted([VOLUNTEER, address(ON_PHONE), *map(address, range(4, 304))])
    job.tab("Panel")
    unfold(desk, "Purge the contacts")
    desk.get_by_label("cannot be undone").check()
    press(desk, "Purge the contacts")
    assert "example.org" not in desk.locator("main").inner_text()

    table = live_installation.export()
    split = table[table.item == table.item[0]]
    # 300 simulated; the phone, the paper form and the slow one; then the phone and the volunteer.
    assert split.groupby("round").size().tolist() == [303, 302, 300]
    assert (split.status == "proxy").sum() == 1 and table.expert.nunique() == 304
    desk.goto(f"{job.home}rounds/2/items/1")
    expect(desk.locator("main")).to_contain_text("Of 301 people who also answered the round before")
    expect(desk.locator("main")).to_contain_text("The surgeons have a point")
    assert verify(live_installation.site)
