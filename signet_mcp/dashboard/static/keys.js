// Keyboard shortcuts and other comforts. Every page works without them.
"use strict";

for (const graph of document.querySelectorAll(".graph")) {
  graph.scrollLeft = (graph.scrollWidth - graph.clientWidth) / 2;
}

const items = [...document.querySelectorAll(".item")];
items[0]?.focus({ preventScroll: true });

document.addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("input, textarea, select");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  const item = event.target.closest(".item");
  if (event.key === "/") {
    event.preventDefault();
    document.getElementById("search").focus();
  } else if (event.key === "j" || event.key === "k") {
    items[items.indexOf(item) + (event.key === "j" ? 1 : -1)]?.focus();
  } else if (item && !event.repeat) {
    // Not on a repeat, or a key that is held down would decide the whole queue.
    [...item.querySelectorAll("button")].find((button) => button.dataset.key === event.key)?.click();
  }
});
