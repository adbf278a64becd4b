// The pages work without this. It says when an upload is slow.
const working = document.querySelector(".working");
let timer;
addEventListener("submit", () => {
  timer = setTimeout(() => (working.textContent = "Working on it. A large file can take half a minute."), 700);
});
addEventListener("pagehide", () => {
  clearTimeout(timer);
  working.textContent = "";
});
