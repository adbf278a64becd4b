/* Coding by keyboard. A step names its point and themes as they were on the screen, and waits in an outbox
   until the server has it, so a slow line can neither lose it nor put it on another point. */
(() => {
  const AHEAD = 30, FEW = 6, MOST_AT_ONCE = 50, MOST_CHOICES = 5;
  const taken = [];  // The steps that Undo can take back at once, each with its card.
  const handled = new Set();  // Points that a late reply must not bring back.
  let newNames = [];  // Themes that were typed here, which the cards that are ready cannot yet suggest.
  let sending = false, failures = 0, stale = false, lastShown = "", whenSent = null, spare = [];

  const dialog = document.getElementById("coder-dialog");
  const coder = () => document.querySelector(".coder");
  const part = selector => coder().querySelector(selector);
  const current = () => part(".point:not([hidden])");
  const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

  /* The outbox outlasts a reload or a closed tab, unless the browser keeps nothing. */
  function outbox(steps) {
    const name = `coding-${coder().dataset.outbox}`;
    try {
      if (steps) steps.length ? localStorage.setItem(name, JSON.stringify(steps)) : localStorage.removeItem(name);
      return JSON.parse(localStorage.getItem(name) || "[]");
    } catch {
      return spare = steps || spare;
    }
  }

  function report(problem) {
    const waiting = outbox().length;
    const saving = waiting ? `Saving ${waiting} ${waiting === 1 ? "step" : "steps"}…` : "All saved.";
    part("[data-status]").textContent = problem || (current() || !stale ? saving : `Fetching the next points. ${saving}`);
    part("[data-status]").className = problem ? "warning" : "muted";
    part("[data-undo] button").disabled = !(taken.length || part("[data-undo] [name=step]").value);
  }

  /* Add a choice under the others. Those that are on the screen never move or change. */
  function offer(card, label, name, value) {
    const choices = card.querySelector(".choices");
    const labels = [...choices.querySelectorAll("span")].map(each => each.textContent.toLowerCase());
    if (labels.length >= MOST_CHOICES || labels.includes(label.toLowerCase())) return;
    const button = Object.assign(document.createElement("button"), {className: "quiet", name, value});
    const key = Object.assign(document.createElement("kbd"), {textContent: labels.length + 1, ariaHidden: "true"});
    button.append(key, Object.assign(document.createElement("span"), {textContent: label, dir: "auto"}));
    button.dataset.key = labels.length + 1;
    choices.append(button);
  }

  function show(card, focus = true) {
    if (current()) current().hidden = true;
    part("[data-finished]").hidden = Boolean(card) || stale;
    if (card) {
      card.hidden = false;
      lastShown = card.dataset.point;
      for (const {name} of newNames.slice(-2).reverse()) offer(card, name, "name", name);
    }
    if (!focus || dialog?.open === false) return;
    const target = card ? card.querySelector(".point-words") : stale ? coder() : part("[data-finished] p");
    target.tabIndex = -1;
    target.focus({preventScroll: true});
    if (coder().getBoundingClientRect().top < 0) coder().scrollIntoView();
  }

  function advance(card) {
    card.remove();
    stale = true;
    show(part(".point"));
    send();
  }

  function refuse(textContent) {
    whenSent = null;  // What waited would hide this.
    coder().inert = false;
    part(".refusals").append(Object.assign(document.createElement("p"), {className: "warning", textContent}));
    if (!coder().hidden && dialog && !dialog.open) dialog.showModal();
  }

  function acknowledge(sent, refused) {
    outbox(outbox().filter(step => !sent.some(each => each.key === step.key)));
    newNames = newNames.filter(each => !sent.some(step => step.key === each.key));
    for (const step of sent) {
      if (!outbox().some(each => each.point === step.point)) handled.delete(step.point);
      if (!refused[step.key]) continue;
      const place = taken.findIndex(each => each.key === step.key);
      if (place >= 0) taken.splice(place, 1);
      refuse(`Not saved: ${step.about}. ${refused[step.key]}`);
    }
  }

  function update(reply) {
    const fresh = Object.assign(document.createElement("template"), {innerHTML: reply.html}).content;
    for (const selector of [".coder-progress", "datalist"]) part(selector).replaceWith(fresh.querySelector(selector));
    part("[data-undo] [name=step]").value = reply.undo;
    const shown = current(), cards = [...fresh.querySelectorAll(".point")];
    const own = shown && cards.find(card => card.dataset.point === shown.dataset.point);
    for (const button of own ? own.querySelectorAll(".choices button") : []) {
      if (shown.querySelectorAll(".choices button").length < 3) offer(shown, button.lastElementChild.textContent, "theme", button.value);
    }
    for (const card of cards) {
      const ready = part(`.point[data-point="${card.dataset.point}"]`);
      if (!ready && !handled.has(card.dataset.point)) part(".cards").append(card);
      else if (ready && ready.hidden) ready.replaceWith(card);
    }
    if (!shown) show(part(".point"), coder().contains(document.activeElement));
  }

  async function send() {
    if (!coder().dataset.steps) return;
    report();
    if (sending) return;
    const steps = outbox().slice(0, MOST_AT_ONCE), from = coder();
    if (!steps.length && !stale) {
      const next = whenSent;
      whenSent = null;
      return next?.();
    }
    [sending, stale] = [true, stale && !current()];
    const ready = coder().querySelectorAll(".point").length;
    const body = new URLSearchParams({
      csrf_token: part("[name=csrf_token]").value,
      steps: JSON.stringify(steps.map(step => step.form)),
      [current() ? "point" : "after"]: lastShown,
      ahead: ready > AHEAD / 2 ? FEW : AHEAD,
    });
    let reply, problem = "The server cannot be reached. Your codes are kept in this browser, and will be sent.";
    try {
      const response = await fetch(from.dataset.steps, {method: "POST", body, signal: AbortSignal.timeout(60_000)});
      if (response.redirected || [400, 401, 403, 404].includes(response.status)) {
        problem = "Your codes cannot be saved, perhaps because you were signed out. They are kept in this browser. Reload this page.";
      }
      reply = await response.json();
    } catch {
      report(problem);
      setTimeout(() => { sending = false; send(); }, Math.min(500 * 2 ** failures++, 10_000));
      return;
    }
    [sending, failures] = [false, 0];
    acknowledge(steps, reply.refused);
    if (coder() === from) {
      stale = outbox().length > 0;
      update(reply);
    }
    send();
  }

  function queue(fields, about, point) {
    const key = newKey();
    fields.delete("csrf_token");
    fields.set("key", key);
    outbox([...outbox(), {key, point, about, form: fields.toString()}]);
    return key;
  }

  /* Tick a theme and stay on the point, so that it can be given another. */
  function keep(form, label, name, value) {
    const tick = Object.assign(document.createElement("label"), {className: "tick"});
    tick.append(Object.assign(document.createElement("input"), {type: "checkbox", name, value, checked: true}), label);
    form.querySelector(".chosen").append(tick);
    form.querySelector("[data-key=n]").value = "";
    form.elements.more.checked = false;
    form.closest(".point").querySelector(".point-words").focus({preventScroll: true});
  }

  function code(form, button) {
    const card = form.closest(".point"), typed = form.querySelector("[data-key=n]").value.trim();
    if (button.matches("[data-key=k]")) return advance(card);
    if (form.elements.more.checked && button.name !== "do") return keep(form, button.lastElementChild.textContent, button.name, button.value);
    if (form.elements.more.checked && button.value === "name" && typed) return keep(form, typed, "name", typed);
    const fields = new URLSearchParams(new FormData(form, button)), names = fields.getAll("name").filter(name => name.trim());
    const words = card.querySelector(".point-words :is(mark, span:not(.muted))").textContent;
    const key = queue(fields, `“${words.slice(0, 60)}”${names.length ? ` as “${names.join("”, “")}”` : ""}`, card.dataset.point);
    if (typed && fields.get("do") !== "none") newNames.push({key, name: typed});
    handled.add(card.dataset.point);
    taken.push({key, card});
    advance(card);
  }

  function undo() {
    const {key, card} = taken.pop();
    queue(new URLSearchParams({do: "undo", step: key}), "Undo", card.dataset.point);
    newNames = newNames.filter(each => each.key !== key);
    card.querySelector("[data-code]").reset();
    for (const tick of card.querySelectorAll(".chosen input:not([checked])")) tick.parentElement.remove();
    card.hidden = true;
    part(`.point[data-point="${card.dataset.point}"]`)?.remove();
    part(".cards").prepend(card);
    show(card);
    send();
  }

  /* Put the widget of another page in place of this one, with any refusal that the page has. */
  async function load(address, options) {
    const page = await fetch(address, {...options, signal: AbortSignal.timeout(60_000)})
      .then(async response => new DOMParser().parseFromString(await response.text(), "text/html")).catch(() => null);
    const fresh = page?.querySelector(".coder");
    if (!fresh) return false;
    fresh.querySelector(".refusals").append(...page.querySelectorAll("main > [role=alert]"));
    coder().replaceWith(fresh);
    start(true);
    return true;
  }

  /* The dialog opens at once, so that keys that are pressed early do not reach the page behind it. */
  async function open(link) {
    const loading = dialog.querySelector("[data-loading]");
    [whenSent, coder().hidden, loading.hidden] = [null, true, false];
    loading.textContent = "Fetching the comments…";
    dialog.showModal();
    dialog.focus();
    loading.hidden = await load(link.href);
    loading.textContent = "The comments could not be fetched. Go back and try again.";
  }

  document.addEventListener("submit", event => {
    const form = event.target;
    if (!form.closest(".coder")?.dataset.steps) return;
    event.preventDefault();
    if (form.matches("[data-code]")) return code(form, event.submitter);
    if (form.matches("[data-undo]") && taken.length) return undo();
    /* A split, or undoing a step from before this page, needs the server's answer. */
    coder().inert = true;
    whenSent = async () => {
      const body = new URLSearchParams(new FormData(form));
      if (!await load(form.action, {method: "POST", body})) refuse("The server did not answer. Try again.");
    };
    send();
  });

  document.addEventListener("click", event => {
    const link = event.target.closest("[data-opens-coder]");
    if (link && !(event.ctrlKey || event.metaKey)) {
      event.preventDefault();
      return open(link);
    }
    /* The second half of a double tap would land on the next point. */
    if (event.detail > 1 && event.target.closest("[data-code] button")) event.preventDefault();
  });

  document.addEventListener("keydown", event => {
    const root = coder(), {target} = event;
    if (root.hidden || root.inert || event.isComposing || dialog?.open === false) return;
    if (target.matches("textarea, select, input:not([type=checkbox])")) {
      if (!root.contains(target)) return;
      if (event.key === "Enter" && event.repeat) event.preventDefault();
      if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && target.matches("textarea")) target.form.requestSubmit();
      if (event.key !== "Escape") return;
      event.preventDefault();
      target.closest("details")?.removeAttribute("open");
      return current().querySelector(".point-words").focus();
    }
    /* While no point is shown, a key was meant for one that the coder has not seen. */
    if (event.ctrlKey || event.metaKey || event.altKey || (!current() && part("[data-finished]").hidden)) return;
    const own = [...(current()?.querySelectorAll("[data-key]") || []), ...root.querySelectorAll("[data-undo] button")];
    const isSaving = event.key === "Enter" && target.matches(".point-words") && current().querySelector(".chosen :checked");
    const control = isSaving ? current().querySelector("[data-code] button") : own.find(each => each.dataset.key === event.key.toLowerCase());
    if (!control) return;
    event.preventDefault();
    if (event.repeat) return;
    if (control.matches("[data-key=n]")) return control.focus();
    control.click();
    if (control.matches("summary") && control.parentElement.open) control.parentElement.querySelector("textarea").focus();
  }, true);

  addEventListener("beforeunload", event => coder().dataset.steps && outbox().length && event.preventDefault());
  dialog?.addEventListener("close", () => {
    if (coder().hidden) return;
    whenSent = () => document.dispatchEvent(new Event("coded"));
    send();
  });

  /* Send what an earlier page left unsent, and do not ask about those points again. */
  function start(focus) {
    if (!coder().dataset.steps) return;
    taken.length = 0;
    for (const {point} of outbox()) {
      handled.add(point);
      part(`.point[data-point="${point}"]`)?.remove();
    }
    stale = outbox().length > 0;
    show(part(".point"), focus);
    if (stale) send();
  }
  start(false);
})();
