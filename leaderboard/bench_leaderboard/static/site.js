// Sorting, filtering and copying. Every page is complete without them.
"use strict";

function copyOnClick(button, text) {
  const label = button.textContent;
  button.hidden = !navigator.clipboard;
  button.addEventListener("click", async () => {
    button.textContent = await navigator.clipboard.writeText(text()).then(
      () => "Copied",
      () => "Not allowed",
    );
    setTimeout(() => (button.textContent = label), 1500);
  });
}

function sortTable(table, rows, key, reverse) {
  const headings = [...table.tHead.rows[0].cells];
  const column = headings.findIndex((heading) => heading.dataset.sort === key);
  headings.forEach((heading) => heading.removeAttribute("aria-sort"));
  if (column < 0) return table.tBodies[0].append(...rows);

  const rising = "rising" in headings[column].dataset !== reverse;
  headings[column].setAttribute("aria-sort", rising ? "ascending" : "descending");
  const sorted = [...rows].sort((one, other) => {
    const [a, b] = [one, other].map((row) => row.cells[column].dataset.value);
    if (!a || !b) return !a - !b; // Blanks go last in either direction.
    return (key === "name" ? a.localeCompare(b) : a - b) * (rising ? 1 : -1);
  });
  table.tBodies[0].append(...sorted);
}

function isWanted(row, view) {
  const text = row.querySelector(".name").textContent.toLowerCase();
  return (
    view.q.toLowerCase().split(/\s+/).every((word) => text.includes(word)) &&
    ["verdict", "kind", "trust"].every((name) => !view[name] || view[name] === row.dataset[name])
  );
}

// The form holds the view, and the address mirrors it, so that a view can be linked to.
function setUpBoard(form) {
  const tables = [...document.querySelectorAll("table.entries")];
  const original = new Map(tables.map((table) => [table, [...table.tBodies[0].rows]]));
  const rows = [...original.values()].flat();
  const { sort, reverse } = form.elements;

  function show() {
    const view = Object.fromEntries([...form.querySelectorAll("[name]")].map((f) => [f.name, f.value]));
    rows.forEach((row) => (row.hidden = !isWanted(row, view)));
    for (const [table, own] of original) {
      sortTable(table, own, view.sort, Boolean(view.reverse));
      table.closest("section").hidden = own.every((row) => row.hidden);
    }
    const shown = rows.filter((row) => !row.hidden).length;
    form.querySelector("output").value = shown < rows.length ? `${shown} of ${rows.length} shown` : "";
    return new URLSearchParams(Object.entries(view).filter(([, value]) => value)).toString();
  }

  function update() {
    const address = new URL(location);
    address.search = show();
    history.replaceState(null, "", address);
  }

  for (const heading of document.querySelectorAll("th[data-sort]")) {
    const button = document.createElement("button");
    button.type = "button";
    button.append(...heading.childNodes);
    heading.append(button);
    button.addEventListener("click", () => {
      reverse.value = sort.value === heading.dataset.sort && !reverse.value ? "1" : "";
      sort.value = heading.dataset.sort;
      update();
    });
  }
  const linked = new URLSearchParams(location.search);
  form.querySelectorAll("[name]").forEach((field) => (field.value = linked.get(field.name) ?? ""));
  form.addEventListener("input", update);
  form.addEventListener("submit", (event) => event.preventDefault());
  copyOnClick(form.querySelector(".share"), () => location.href);
  form.hidden = false;
  show();
}

document.querySelectorAll("form.view").forEach(setUpBoard);
for (const button of document.querySelectorAll("button.copy")) {
  copyOnClick(button, () => button.previousElementSibling.textContent);
}
