"use strict";

// A click on a heading sorts by its column. Cells with no value stay last either way.
for (const table of document.querySelectorAll("table.sortable")) {
  const headings = [...table.tHead.rows[0].cells];
  const rows = [...table.tBodies[0].rows];
  const collator = new Intl.Collator("en", { numeric: true });

  headings.forEach((heading, column) => {
    heading.querySelector("button").addEventListener("click", () => {
      const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      const compare = (one, other) => {
        const [a, b] = [one.cells[column], other.cells[column]];
        if (!("value" in a.dataset)) return sign * collator.compare(a.textContent, b.textContent);
        const [x, y] = [a.dataset.value, b.dataset.value];
        return x === "" || y === "" ? (x === "") - (y === "") : sign * (x - y);
      };
      table.tBodies[0].append(...[...rows].sort(compare));
      for (const each of headings) each.removeAttribute("aria-sort");
      heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    });
  });
}

// A card's filter keeps the arms whose names hold every word typed, folded ones too.
for (const filter of document.querySelectorAll(".by-name")) {
  const rows = [...filter.closest(".card").querySelectorAll("[data-arm]")];
  const names = (some) => new Set(some.map((row) => row.dataset.arm)).size;
  filter.hidden = false;
  filter.addEventListener("input", ({ target }) => {
    const words = target.value.toLowerCase().split(/\s+/).filter(Boolean);
    for (const row of rows) {
      row.hidden = !words.every((word) => row.dataset.arm.toLowerCase().includes(word));
      const fold = row.closest(".forest details");
      if (fold && words.length && !row.hidden) fold.open = true;
    }
    const shown = rows.filter((row) => !row.hidden);
    filter.lastElementChild.textContent = words.length ? `${names(shown)} of ${names(rows)} arms` : "";
  });
}

// A suite's page has a chart for each pair of arms, and shows the chosen one.
for (const choice of document.querySelectorAll(".differences select")) {
  const charts = [...choice.closest(".card").querySelectorAll("[data-pair]")];
  const show = () => charts.forEach((chart, n) => (chart.hidden = n !== choice.selectedIndex));
  choice.parentElement.hidden = charts.length < 2;
  choice.addEventListener("change", show);
  show();
}
