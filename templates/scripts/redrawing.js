// Helpers that keep presses, scrolling and focus intact when a reply changes the page.
let pressedUntil = 0;
// A press lasts until its click has landed. The end of one that opens a menu is never reported.
for (const [name, lasts] of [["pointerdown", 3000], ["pointerup", 50], ["pointercancel", 0]]) {
  addEventListener(name, () => (pressedUntil = performance.now() + lasts), true);
}

// A button that is moved or replaced during a press gets no click.
async function noPress() {
  while (performance.now() < pressedUntil) await new Promise((done) => setTimeout(done, 20));
}

let lastTouched;
for (const name of ["pointerdown", "focusin"]) addEventListener(name, ({ target }) => (lastTouched = target), true);

// Makes a change to the page, and scrolls so that what was last touched stays where it is on the screen.
function withoutJump(change) {
  const top = () => (lastTouched?.isConnected ? lastTouched.getClientRects()[0]?.top : undefined), before = top();
  change();
  const moved = top() - before;
  if (moved) scrollBy(0, moved);
}

// When the focused control has gone, the keyboard and the screen reader go on from its place.
function focusPlace(place) {
  place.tabIndex = -1;
  place.focus({ preventScroll: true });
  place.addEventListener("focusout", () => document.hasFocus() && place.removeAttribute("tabindex"), { once: true });
}

function redraw(place, html) {
  if (place.shown === html) return;
  const focused = place.contains(document.activeElement) && place !== document.activeElement;
  place.innerHTML = place.shown = html;
  if (focused) focusPlace(place);
}

// When Back brings a page out of its memory, Safari resets the fields that have autocomplete off. The old values
// would then be sent as if they were changes, so the present values become the ones that a reset restores.
addEventListener("pagehide", () => {
  for (const option of document.querySelectorAll("option")) option.defaultSelected = option.selected;
  for (const field of document.querySelectorAll("input, textarea")) {
    if (field.type === "radio" || field.type === "checkbox") field.defaultChecked = field.checked;
    else field.defaultValue = field.value;
  }
});
