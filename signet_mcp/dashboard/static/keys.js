// Keyboard shortcuts. Every page works without them.
"use strict";

const items = [...document.querySelectorAll(".item")];
let isLeaving = false;

// After a decision the address names the next item: its id, "last" if it has moved up from the next
// page, or "end". With none left to go to, nothing has the focus, so no key decides a skipped one.
const wanted = location.hash.slice(1);
if (!wanted) items[0]?.focus({ preventScroll: true });
else moveTo(wanted === "last" ? items.at(-1) : items.find((item) => item.id === wanted));

function moveTo(item) {
  item?.focus({ preventScroll: true });
  item?.scrollIntoView({ block: item.offsetHeight > innerHeight / 2 ? "start" : "nearest" });
}

function isInView(item) {
  const { top, bottom } = item.getBoundingClientRect();
  const covered = Math.max(document.querySelector(".notices")?.getBoundingClientRect().bottom ?? 0, 0);
  return Math.min(bottom, innerHeight) - Math.max(top, covered) >= Math.min(bottom - top, innerHeight) / 2;
}

function control(within, key) {
  return [...within.querySelectorAll("[data-key]")].find((each) => each.dataset.key === key);
}

function press(key, item) {
  const target = key === "u" ? control(document, key) : item && control(item, key);
  if (!target) return false;
  if (key !== "u" && !isInView(item)) moveTo(item);
  else target.click();
  return true;
}

document.addEventListener("keydown", (event) => {
  if (isLeaving || event.ctrlKey || event.metaKey || event.altKey) return;
  const item = event.target.closest(".item");
  if (event.key === "Escape") {
    item?.querySelector("details")?.removeAttribute("open");
    return item ? item.focus() : event.target.blur();
  }
  if (event.target.matches("input, textarea, select")) return;
  if (event.key === "/") {
    event.preventDefault();
    document.getElementById("search").focus();
  } else if (event.key === "j") {
    moveTo(items[items.indexOf(item) + 1]);
  } else if (event.key === "k") {
    moveTo(item ? items[items.indexOf(item) - 1] : items.at(-1));
  } else if (!event.repeat && press(event.key, item)) {
    // Not on a repeat, or a key that is held down would decide the whole queue.
    event.preventDefault();
  }
});

for (const summary of document.querySelectorAll(".item summary")) {
  summary.addEventListener("click", (event) => {
    // Opened here, so that the field has the focus before the next key arrives.
    event.preventDefault();
    if (summary.parentNode.toggleAttribute("open")) summary.parentNode.querySelector("[name=text]").select();
  });
}

// A second key, while the first is on its way, would decide the same item again.
document.addEventListener("submit", () => (isLeaving = true));
addEventListener("pageshow", () => (isLeaving = false));
