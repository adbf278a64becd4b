// Keeps a meeting's page in step: it asks for the pulse, and fetches the page again when that has moved.
(() => {
  const live = document.getElementById("live");
  if (!live) return;
  const EVERY = 700, connection = document.getElementById("connection"), note = document.getElementById("note");
  const served = new Map(), { drafts, outbox } = kept;
  let queue = Promise.resolve(), busy = false, pressed, typing;

  const pause = (ms) => new Promise((done) => setTimeout(done, ms));
  // Safari has AbortSignal.timeout only from version 16.
  function ask(url, body) {
    const controller = new AbortController();
    setTimeout(() => controller.abort(), body ? 30000 : 8000);
    return fetch(url, { signal: controller.signal, ...body && { method: "POST", body: new URLSearchParams(body) } });
  }
  // Pages are fetched one at a time, so that a slow, older one cannot replace a newer.
  const inTurn = (job) => (queue = queue.then(job, job));
  const say = (text) => Object.assign(connection, { textContent: text, hidden: !text });
  const identity = (region) => region.dataset.key ?? region.innerHTML.replace(/name="(csrf_token|once)" value="[^"]*"/g, "");
  const sameControl = (a) => (b) => a.tagName === b.tagName && a.name === b.name
    && (a.type === "radio" || a.type === "checkbox" || a.tagName === "BUTTON" ? a.value === b.value : true);
  const sameWords = (a) => (b) => (a.ariaLabel ?? a.textContent) === (b.ariaLabel ?? b.textContent);

  const answerFields = (box) => kept.controls(box.closest("[data-item]")).filter((each) => each !== box && !each.closest(".why"));
  const isTyped = (field) => field.type === "checkbox" ? field.checked : field.type !== "radio" && field.value !== "";

  function markDrafts() {
    // Keeping an earlier answer must not destroy a new one that took more than a tap.
    for (const box of live.querySelectorAll("[data-fill]")) box.disabled = !box.checked && answerFields(box).some(isTyped);
    for (const form of live.querySelectorAll("form")) form.classList.toggle("edited", drafts[form.id]?.values.length > 0);
    live.classList.toggle("unsent", [...live.querySelectorAll("form[data-lost]")].some((form) => form.id in drafts));
  }

  // A ballot whose vote has closed can no longer be sent, and its owner is told.
  function reportLost() {
    for (const [id, { lost, edit }] of Object.entries(drafts)) {
      if (!lost || document.getElementById(id) || outbox.some((each) => each.id === id && each.edit === edit)) continue;
      Object.assign(note, { textContent: lost, hidden: false });
      kept.forget(id, edit);
    }
  }

  function replace(old, next) {
    const focused = old.contains(document.activeElement) ? document.activeElement : null;
    const twin = (control) => [...next.querySelector(`#${CSS.escape(control.form?.id || "none")}`)?.elements ?? []].find(sameControl(control));
    const refocus = focused && (focused.form ? twin(focused) : [...next.querySelectorAll(focused.tagName)].find(sameWords(focused)));
    const caret = [focused?.selectionStart, focused?.selectionEnd];
    next.querySelectorAll("form").forEach(kept.restore);
    const opened = [...old.querySelectorAll("details[open] > summary")].map((summary) => summary.textContent);
    for (const summary of next.querySelectorAll("summary")) summary.parentNode.open ||= opened.includes(summary.textContent);
    const scrolled = old.querySelector(".seats, .options")?.scrollTop;
    old.replaceWith(next);
    markDrafts();
    if (scrolled) next.querySelector(".seats, .options")?.scrollTo(0, scrolled);
    if (refocus) refocus.focus({ preventScroll: true });
    else if (focused) focusPlace(next);
    if (refocus && Number.isInteger(caret[0])) refocus.setSelectionRange(...caret);
    next.dispatchEvent(new CustomEvent("filled", { bubbles: true }));
  }

  // Shows what another tab has saved, unless this one has changes that are not saved yet.
  function followDraft(page) {
    for (const field of live.querySelectorAll("[data-draft]")) {
      const name = `shown.${field.name}`, saved = page.getElementById(field.form.id)?.elements[name].value;
      if (saved === undefined || field.form.id in drafts) continue;
      if (field.value.trim() !== saved) field.value = saved;
      Object.assign(field.form.elements[name], { value: field.value, disabled: false });
    }
  }

  // "Keep my earlier answer" fills in that answer, and a change to the answer clears the box.
  function followKeep(target) {
    const item = target.closest("[data-item]"), box = item?.querySelector("[data-fill]");
    if (!box || target.closest(".why")) return;
    if (target !== box) {
      box.checked = false;
      return;
    }
    const earlier = Object.entries(box.checked ? JSON.parse(box.dataset.fill) : {});
    kept.fill(answerFields(box), earlier.map(([field, text]) => [`${item.dataset.item}.${field}`, text]));
    item.dispatchEvent(new CustomEvent("filled", { bubbles: true }));
  }

  async function show(response, forced = []) {
    if (response.status >= 500 || response.status === 429) throw new Error(response.statusText);
    const page = new DOMParser().parseFromString(await response.text(), "text/html"), next = page.getElementById("live");
    if (!next) return false;
    await noPress();
    const stage = served.get("stage");
    for (const region of next.querySelectorAll("[data-region]")) {
      const now = identity(region);
      if (now === served.get(region.id) && !forced.includes(region.id)) continue;
      served.set(region.id, now);
      replace(document.getElementById(region.id), document.adoptNode(region));
    }
    followDraft(page);
    if (stage !== served.get("stage")) {
      note.hidden = true;
      scrollTo(0, 0);
    }
    reportLost();
    live.dataset.seen = next.dataset.seen;
    live.dataset.pulse = next.dataset.pulse ?? "";
    count();
    return true;
  }

  async function follow() {
    while (live.dataset.pulse) {
      const rest = pause(EVERY);
      try {
        const pulse = await ask(live.dataset.pulse);
        if (!pulse.ok) throw new Error(pulse.statusText);
        if (!`${await pulse.text()} `.startsWith(`${live.dataset.seen} `)) {
          if (!await inTurn(async () => show(await ask(location.href)))) return location.reload();
        }
        if (!busy) say("");
      } catch {
        if (!busy) say(connection.dataset.offline);
      }
      await rest;
    }
  }

  async function send({ id, region, body, edit }) {
    const shown = await inTurn(async () => {
      const response = await ask(location.href, body);
      // A ballot that came too late has the server's own message.
      const isOver = response.status === 422 && drafts[id]?.lost && !(await response.clone().text()).includes(`id="${id}"`);
      if (response.ok || isOver) kept.forget(id, edit);
      return show(response, ["alert", region]);
    });
    if (!shown) return location.reload();
    say("");
    markDrafts();
    document.querySelector("#alert [role=alert]")?.focus({ preventScroll: true });
  }

  async function whileBusy(job) {
    live.ariaBusy = String(busy = true);
    await job();
    live.ariaBusy = String(busy = false);
  }

  // The server carries a form out only once, so a phone sends each until it arrives.
  async function emptyOutbox() {
    while (outbox.length) {
      try {
        await send(outbox[0]);
        outbox.shift();
        kept.save();
      } catch {
        say(connection.dataset.unsent);
        await pause(1000);
      }
    }
  }

  async function sendOnce(message) {
    try {
      await send(message);
    } catch {
      say("No reply came. If that was not done, press again: it cannot be done twice.");
      await pause(2000);
    }
  }

  function saveDraft() {
    const form = live.querySelector("[data-draft]")?.form, edit = drafts[form?.id]?.edit;
    clearTimeout(typing);
    if (!edit) return;
    const body = [...new FormData(form), ["do", "draft"]].filter(([name]) => name !== "once");
    inTurn(async () => {
      const response = await ask(location.href, body);
      if (response.ok) kept.forget(form.id, edit);
      return show(response, response.ok ? [] : ["alert"]);
    }).catch(() => (typing = setTimeout(saveDraft, 2000)));
  }

  // The second click of a double click could land on whichever button has taken the first one's place.
  // The button is noted here because FormData takes a submitter only from Safari 16.4.
  live.addEventListener("click", (event) => {
    pressed = event.target.closest("button");
    if (pressed && event.detail > 1) event.preventDefault();
  });

  live.addEventListener("submit", (event) => {
    event.preventDefault();
    const form = event.target, fields = new URLSearchParams(new FormData(form));
    if (pressed?.form === form && pressed.name) fields.append(pressed.name, pressed.value);
    const message = { id: form.id, region: form.closest("[data-region]").id, edit: drafts[form.id]?.edit };
    if ("retry" in form.dataset) {
      fields.set("once", randomId());
      outbox.push({ ...message, body: String(fields) });
      kept.save();
      if (!busy) whileBusy(emptyOutbox);
    } else if (!busy) {
      saveDraft();
      whileBusy(() => sendOnce({ ...message, body: fields }));
    }
  });

  live.addEventListener("input", ({ target }) => {
    followKeep(target);
    kept.remember(target.form);
    markDrafts();
    if (!("draft" in target.dataset)) return;
    target.form.elements[`shown.${target.name}`].disabled = true;
    clearTimeout(typing);
    typing = setTimeout(saveDraft, 300);
  });

  // A change to the words alone does not move the pulse, so the page is fetched before any are typed.
  live.addEventListener("focusin", ({ target }) => {
    if ("draft" in target.dataset) live.dataset.seen = "";
  });

  function count() {
    const timer = live.querySelector("[data-seconds]");
    if (!timer) return;
    timer.ends ??= Date.now() + 1000 * timer.dataset.seconds;
    const left = Math.max(Math.round((timer.ends - Date.now()) / 1000), 0);
    timer.textContent = left ? `${Math.floor(left / 60)}:${String(left % 60).padStart(2, "0")}` : timer.dataset.over;
    timer.classList.toggle("over", !left);
  }

  for (const region of live.querySelectorAll("[data-region]")) served.set(region.id, identity(region));
  live.querySelectorAll("form").forEach(kept.restore);
  live.dispatchEvent(new CustomEvent("filled", { bubbles: true }));
  markDrafts();
  reportLost();
  saveDraft();
  if (outbox.length) whileBusy(emptyOutbox);
  count();
  setInterval(count, 250);
  follow();
})();
