"use strict";

const collator = new Intl.Collator("en", { numeric: true });

function sortBy(heading) {
  const descending = heading.ariaSort === "ascending";
  for (const other of heading.parentElement.cells) other.ariaSort = null;
  heading.ariaSort = descending ? "descending" : "ascending";
  const numeric = heading.classList.contains("number");
  const body = heading.closest("table").tBodies[0];
  const keyed = Array.from(body.rows, (row) => {
    const cell = row.cells[heading.cellIndex];
    return { row, key: cell.dataset.order ?? cell.textContent };
  });
  keyed.sort(({ key: a }, { key: b }) => {
    // Empty cells go last in either direction.
    if (a === "" || b === "") return (a === "") - (b === "");
    const order = numeric ? a - b : collator.compare(a, b);
    return descending ? -order : order;
  });
  body.append(...keyed.map(({ row }) => row));
}

function filter(input) {
  const sheet = input.closest(".sheet");
  const words = input.value.toLowerCase().split(/\s+/).filter(Boolean);
  const rows = Array.from(sheet.querySelector("tbody").rows);
  // What all rows share is stated above the table, and matches every row.
  const shared = Array.from(sheet.querySelectorAll(".shared"), (fact) => fact.lastChild);
  for (const row of rows) {
    const text = [...row.cells, ...shared].map((part) => part.textContent.toLowerCase()).join(" ");
    row.hidden = !words.every((word) => text.includes(word));
  }
  const shown = rows.filter((row) => !row.hidden).length;
  sheet.querySelector("output").value = words.length ? `${shown} of ${rows.length}` : "";
}

async function copy(button) {
  const code = button.previousElementSibling;
  getSelection().selectAllChildren(code);
  try {
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
  } catch {
    button.textContent = "Selected";
  }
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

// Browsers break lines at hyphens, which would cut flags in two.
for (const code of document.querySelectorAll(".card code")) {
  const word = (text) => Object.assign(document.createElement("span"), { textContent: text });
  code.replaceChildren(...code.textContent.split(/(\s+)/).map((text) => (text.trim() ? word(text) : text)));
}

document.addEventListener("click", ({ target }) => {
  if (target.closest("th")) sortBy(target.closest("th"));
  if (target.matches(".copyable button")) copy(target);
});
document.addEventListener("input", ({ target }) => filter(target));
