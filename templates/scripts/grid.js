// Rates the rows of a grid from the keyboard: one key rates the row that has the focus, and moves on.
(() => {
  const ROW = ".grid :is(.row, .yes-no)";
  const form = document.querySelector("form[data-save]"), rows = [...document.querySelectorAll(ROW)];
  if (!form || !rows.length) return;
  const radios = (row) => [...row.querySelectorAll(".judgment [type=radio]")];
  const questions = [...form.querySelectorAll(".judgment")].map((each) => each.closest("[data-item]"));
  const spoken = form.querySelector("[data-rated]");
  let typed = ""; // the start of a rating that takes two keys, such as 10 or -2

  function enter(item) {
    const fields = [...item.querySelectorAll(".judgment :is(input, select, textarea):not([type=hidden], :disabled, [data-fill])")];
    (fields.find((each) => each.type === "radio" && each.checked) ?? fields[0]).focus({ preventScroll: true });
    item.scrollIntoView({ block: "nearest" });
  }

  // Returns the next question, which need not be a row. After the last, the focus goes to the forward button.
  function moveOn(row) {
    const next = questions[questions.indexOf(row) + 1];
    if (next) enter(next);
    else form.querySelector("button:not([type])").focus();
    return next;
  }

  function choose(row, control, draft = false) {
    control.checked = true;
    control.dispatchEvent(new CustomEvent("input", { bubbles: true, detail: { draft } }));
    spoken.textContent = `${row.id.slice(1)}: ${control.closest("label").textContent}`;
  }

  function type(row, key) {
    const before = typed, matches = radios(row).filter(({ value }) => value.startsWith(before + key));
    const exact = matches.find(({ value }) => value === before + key);
    typed = "";
    if (!matches.length) {
      // A 1 that did not become 10 was a whole rating, so this key is meant for the next row.
      const next = radios(row).some(({ value, checked }) => checked && value === before && before) && moveOn(row);
      if (rows.includes(next)) type(next, key);
      return;
    }
    const unfinished = !exact || matches.length > 1;
    if (exact) {
      exact.focus({ preventScroll: true });
      choose(row, exact, unfinished);
    }
    if (unfinished) typed = before + key;
    else moveOn(row);
  }

  // This listens first, because the form's own Enter would stop at each of the row's other fields.
  form.addEventListener("keydown", (event) => {
    const { key, target } = event, row = target.closest(ROW);
    if (!row || !target.matches(".judgment input, .keep input") || event.metaKey || event.ctrlKey !== event.altKey) return;
    const isPoint = /^[-\d]$/.test(key);
    const control = row.querySelector({ "?": "[value=unable]", "=": ".keep input", Delete: ".clear input" }[key] ?? null);
    if (!isPoint && key !== "Shift") typed = "";
    if (!isPoint && !control && key !== "Enter" && key !== "Backspace") return;
    event.preventDefault();
    event.stopPropagation();
    if (event.repeat) return; // a key that is held down must not rate row after row
    if (isPoint) return type(row, key);
    // The focus has moved on from a mistyped rating, so clearing this row would wipe the wrong answer.
    if (key === "Backspace") return enter(questions[questions.indexOf(row) - 1] ?? row);
    if (control) choose(row, control);
    if (!control?.closest(".clear")) moveOn(row);
  }, true);

  for (const name of ["focusout", "pointerdown"]) form.addEventListener(name, () => (typed = ""));

  form.addEventListener("click", (event) => {
    const { target } = event, row = target.closest("legend")?.parentElement;
    if (rows.includes(row) && getSelection().isCollapsed) enter(row);
    // One tap on the icon is enough to start writing.
    const why = target.closest(".grid .why > summary")?.parentElement;
    if (why && !why.open) setTimeout(() => why.querySelector("textarea").focus());
    if (target.matches("[data-explain]")) {
      event.preventDefault();
      const own = target.closest(".item").querySelector(".why");
      own.open = true;
      own.querySelector("textarea").focus();
    }
  });

  form.addEventListener("input", ({ target }) => {
    if (target.matches(".why textarea")) target.closest(".why").classList.toggle("written", target.value !== "");
  });

  for (const help of document.querySelectorAll(".keys-help")) help.hidden = false;
  for (const ask of form.querySelectorAll("[data-moved] [data-explain]")) ask.hidden = false;
  form.addEventListener("pointerover", ({ target }) => target.matches(".grid .why > summary") && (target.title = target.textContent));
})();
