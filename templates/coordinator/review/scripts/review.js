// Keys for the review screen, moving on without a reload, and keeping what is typed until it is saved.
"use strict";
(() => {
  const screen = () => document.getElementById("review");
  if (!screen()) return;

  const isTyping = (element) => element.matches("textarea, select, input:not([type=radio], [type=checkbox])");
  const edited = () => [...screen().querySelectorAll("[data-edit] :is(textarea, input)")].filter((field) =>
    field.type === "radio" || field.type === "checkbox" ? field.checked !== field.defaultChecked : field.value !== field.defaultValue);
  const isUnsaved = () => edited().length > 0 || "unsaved" in screen().dataset;
  const storageKey = () => `review ${screen().getAttribute("action")} ${screen().elements.editing?.value}`;
  const say = (words) => { document.getElementById("review-status").textContent = words; };
  let isBusy = false, isLeaving = false, waitingKeys = [], trackingTimer;

  // The hidden fields are kept too, so that a colleague's change in the meantime is still noticed.
  function keep() {
    if (!isUnsaved()) return sessionStorage.removeItem(storageKey());
    const fields = [...screen().querySelectorAll("[data-edit] :is(textarea, input)")];
    sessionStorage.setItem(storageKey(), JSON.stringify(fields.map((field) => [field.name, field.value, field.checked])));
  }

  function restore() {
    if ("unsaved" in screen().dataset) return keep();
    const kept = JSON.parse(sessionStorage.getItem(storageKey()) ?? "[]");
    for (const [name, value, checked] of kept) {
      for (const field of screen().querySelectorAll(`[data-edit] [name="${name}"]`)) {
        if (field.type !== "radio" && field.type !== "checkbox") field.value = value;
        else if (field.value === value) field.checked = checked;
      }
    }
    for (const field of edited()) field.closest("details")?.setAttribute("open", "");
    if (edited().length) {
      say("What you typed here earlier is back. It is not saved yet.");
      track();
    }
  }

  async function track() {
    const form = screen(), shown = form.querySelector("[data-tracked]");
    if (!shown || !form.elements.text) return;
    const text = form.elements.text.value;
    const body = new URLSearchParams({ csrf_token: form.elements.csrf_token.value, before: shown.dataset.before, text });
    const reply = await fetch(shown.dataset.tracked, { method: "POST", body, redirect: "error" }).catch(() => null);
    const html = reply?.ok && await reply.text();
    if (html && text === form.elements.text.value) shown.innerHTML = html;
  }

  function revealKeys() {
    for (const each of screen().querySelectorAll("[data-with-script]")) each.hidden = false;
  }

  function arrive() {
    const form = screen(), list = form.querySelector(".worklist ol"), current = list?.querySelector("[aria-current]");
    revealKeys();
    if (current) {
      const above = current.offsetTop - list.scrollTop;
      if (above < 0 || above + 2 * current.offsetHeight > list.clientHeight) list.scrollTop += above - list.clientHeight / 3;
    }
    restore();
    const problem = form.querySelector("[role=alert]");
    (problem ?? form.querySelector("#item-heading") ?? form).focus({ preventScroll: !problem });
  }

  function show(page, address) {
    const scrolled = screen().querySelector(".worklist ol")?.scrollTop;
    screen().replaceWith(page.getElementById("review"));
    screen().querySelector(".worklist ol")?.scrollTo(0, scrolled);
    document.title = page.title;
    if (address) history.replaceState(null, "", address);
    if (screen().getBoundingClientRect().top < 0) screen().scrollIntoView();
    say(screen().dataset.message);
    arrive();
  }

  async function send(form, button) {
    const body = new URLSearchParams(new FormData(form, button)), action = form.getAttribute("action"), key = storageKey();
    const saves = isUnsaved() || button?.name === "do";
    const query = new URLSearchParams([...body].filter(([name, value]) => value && form.dataset.address.split(" ").includes(name)));
    const reply = await (saves ? fetch(action, { method: "POST", body }) : fetch(`${action}?${query}`));
    const page = new DOMParser().parseFromString(await reply.text(), "text/html");
    if (!page.getElementById("review")) {
      // The session has ended, or the server has another answer. An ordinary submission shows it.
      isLeaving = true;
      form.inert = false;
      return form.requestSubmit(button);
    }
    if (reply.ok) sessionStorage.removeItem(key);
    else waitingKeys = [];
    show(page, reply.ok && reply.url);
  }

  document.addEventListener("submit", async (event) => {
    const form = screen();
    if (event.target !== form || isLeaving) return;
    event.preventDefault();
    if (isBusy) return;
    // The fields are locked while the reply is awaited, since it replaces them.
    isBusy = form.inert = true;
    try {
      await send(form, event.submitter);
    } catch {
      waitingKeys = [];
      form.inert = false;
      form.focus({ preventScroll: true });
      say("No connection. What you typed is still here, and is not saved. Try again in a moment.");
    }
    isBusy = false;
    while (waitingKeys.length && !isBusy) {
      replay(waitingKeys.shift());
      // Keys that followed “g” were meant for comments, which were not shown yet.
      if (document.querySelector("dialog[open]")) waitingKeys = [];
    }
  });

  // Only the comments are replaced, since the editor may be in the middle of a sentence by now.
  document.addEventListener("coded", async () => {
    const form = screen(), query = new URLSearchParams({ item: form.elements.editing.value });
    const html = await fetch(`${form.getAttribute("action")}?${query}`).then((reply) => reply.text()).catch(() => "");
    const fresh = new DOMParser().parseFromString(html, "text/html").querySelector(".evidence");
    if (!fresh || form !== screen()) return;
    const old = form.querySelector(".evidence"), hadFocus = old.contains(document.activeElement);
    old.replaceWith(fresh);
    revealKeys();
    if (hadFocus) form.querySelector("#item-heading").focus({ preventScroll: true });
  });

  function use(key) {
    const target = [...screen().querySelectorAll("[data-key]")].find((each) => each.dataset.key.split(" ").includes(key));
    if (!target) return false;
    if (isTyping(target)) {
      target.closest("details")?.setAttribute("open", "");
      target.focus();
      target.scrollIntoView({ block: "nearest" });
      target.setSelectionRange?.(target.value.length, target.value.length);
    } else {
      target.click();
    }
    return true;
  }

  function act(key) {
    const focused = document.activeElement;
    if (key === "Escape" && isTyping(focused)) {
      screen().focus({ preventScroll: true });
      return true;
    }
    if (key === "Enter" && focused.matches(".filters select")) return use("Filter");
    return (key === "Ctrl+Enter" || !isTyping(focused)) && use(key);
  }

  function replay(key) {
    const focused = document.activeElement;
    if (!act(key) && key.length === 1 && focused.matches("textarea, input")) {
      focused.setRangeText(key, focused.selectionStart, focused.selectionEnd, "end");
      focused.dispatchEvent(new Event("input", { bubbles: true }));
    }
  }

  document.addEventListener("keydown", (event) => {
    const isCommand = event.ctrlKey || event.metaKey;
    if (event.isComposing || event.altKey || (isCommand && event.key !== "Enter")) return;
    const key = isCommand ? "Ctrl+Enter" : event.key;
    if (isBusy) {
      if (!event.repeat) waitingKeys.push(key);
      event.preventDefault();
    } else if (screen().contains(event.target) && act(key)) {
      event.preventDefault();
    }
  });

  document.addEventListener("input", (event) => {
    if (!event.target.closest("[data-edit]")) return;
    keep();
    say(isUnsaved() ? "Not saved yet. It is saved when you move on." : "");
    if (event.target.name === "text") {
      clearTimeout(trackingTimer);
      trackingTimer = setTimeout(track, 250);
    }
  });

  addEventListener("beforeunload", (event) => {
    if (!isLeaving && isUnsaved()) event.preventDefault();
  });

  arrive();
})();
