// Stops an upload that the server would refuse unread, and so without the text that was typed beside it.
addEventListener("change", ({ target }) => {
  if (target.type !== "file") return;
  const MB = 1e6, LARGEST_FORM = 50 * MB;
  const fields = [...target.form.querySelectorAll("[type=file]")];
  const total = fields.flatMap(({ files }) => [...files]).reduce((sum, { size }) => sum + size, 0);
  for (const field of fields) {
    const largest = Number(field.dataset.largest ?? LARGEST_FORM);
    const large = [...field.files].find(({ size }) => size > largest);
    const together = total > LARGEST_FORM && field.files.length ? `Choose up to ${LARGEST_FORM / MB} MB of files at a time.` : "";
    field.setCustomValidity(large ? `“${large.name}” is larger than the limit of ${largest / MB} MB.` : together);
  }
  target.reportValidity();
});
