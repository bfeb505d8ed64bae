// Searching, filtering and ticking the rows of a table, all in the browser.
"use strict";
(() => {
  const picker = document.querySelector("[data-picker]");
  if (!picker) return;
  const find = (name) => picker.querySelector(`:not(tr)[data-${name}]`);
  const number = (count) => count.toLocaleString("en");
  const rows = [...picker.querySelectorAll("tbody tr")].map((element) => ({
    element,
    box: element.querySelector("input"),
    letter: element.dataset.letter,
    tags: JSON.parse(element.dataset.tags),
    text: `${element.cells[2].textContent} ${element.dataset.words ?? ""}`.toLowerCase(),
  }));
  const inReach = () => rows.filter((row) => !row.element.hidden && !row.box.disabled);

  function filter() {
    const words = find("search").value.toLowerCase().split(/\s+/);
    const [tag, letter] = [find("tag")?.value, find("letter").value];
    let shown = 0;
    for (const row of rows) {
      const fits = (!tag || row.tags.includes(tag)) && (!letter || row.letter === letter) &&
        words.every((word) => row.text.includes(word));
      if (row.element.hidden === fits) row.element.hidden = !fits;
      shown += fits;
    }
    find("shown").textContent = `${number(shown)} of ${number(rows.length)}`;
    count();
  }

  function count() {
    const chosen = rows.filter((row) => row.box.checked);
    const unseen = chosen.filter((row) => row.element.hidden).length;
    find("chosen").textContent = `${number(chosen.length)} selected` + (unseen ? `, ${number(unseen)} of them not shown` : "");
    find("all").checked = chosen.length > unseen && chosen.length - unseen === inReach().length;
    find("all").indeterminate = chosen.length > unseen && !find("all").checked;
    for (const button of picker.querySelectorAll("[data-needs-choice]")) button.disabled = !chosen.length;
  }

  picker.querySelector(".filters").addEventListener("input", filter);
  find("search").addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
  picker.querySelector("table").addEventListener("change", ({ target }) => {
    if (target === find("all")) for (const row of inReach()) row.box.checked = target.checked;
    count();
  });
  picker.querySelector("tbody").addEventListener("click", ({ target }) => {
    if (!target.closest("a, input") && getSelection().isCollapsed) target.closest("tr")?.querySelector("input").click();
  });
  addEventListener("pageshow", filter); // By then the browser has restored the fields, after Back.
  filter();
})();
