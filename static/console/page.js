// Small comforts. Every page and form also works without them.
"use strict";
(() => {
  const relative = new Intl.RelativeTimeFormat("en");
  const exact = new Intl.DateTimeFormat(undefined, {
    month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", second: "2-digit",
  });

  function fromNow(moment) {
    const seconds = (moment - Date.now()) / 1000;
    for (const [unit, length] of [["day", 86400], ["hour", 3600], ["minute", 60]]) {
      if (Math.abs(seconds) >= length) return relative.format(Math.trunc(seconds / length), unit);
    }
    return seconds > 5 ? "in under a minute" : "just now";
  }

  function showTimes() {
    for (const time of document.querySelectorAll("time")) {
      const moment = new Date(time.dateTime);
      time.title = moment.toString();
      time.textContent = time.dataset.style === "exact" ? exact.format(moment) : fromNow(moment);
    }
  }

  // data-when="auth=basic oauth" shows a part only while the field `auth` has one of those values.
  function showChosenParts() {
    for (const part of document.querySelectorAll("[data-when]")) {
      const [name, values] = part.dataset.when.split("=");
      const chosen = values.split(" ").includes(part.closest("form").elements[name].value);
      part.hidden = !chosen && !part.querySelector(".mistake");
    }
  }

  function showFirstMistake(within) {
    const mistake = within.querySelector("[data-mistake], .mistaken :is(input, select, textarea)");
    mistake?.focus();
    mistake?.scrollIntoView({ block: "center" });
  }

  async function copy(button) {
    const source = document.getElementById(button.dataset.copy);
    try {
      await navigator.clipboard.writeText(source.textContent);
      button.textContent = "Copied";
      setTimeout(() => (button.textContent = "Copy"), 1500);
    } catch {
      // There is no clipboard over plain http, so the text is selected for the reader to copy.
      source.closest("details")?.setAttribute("open", "");
      getSelection().selectAllChildren(source);
    }
  }

  document.addEventListener("click", ({ target }) => {
    const button = target.closest("button");
    if (button?.dataset.copy) copy(button);
    if (button?.hasAttribute("data-menu")) button.ariaExpanded = button.ariaExpanded !== "true";
  });

  // A second click on a form that is on its way is dropped, so the first one's answer is what shows.
  document.addEventListener("submit", (event) => {
    if (event.target.ariaBusy) {
      event.preventDefault();
      event.stopPropagation();
    }
    event.target.ariaBusy = "true";
  }, true);
  const release = () => document.querySelectorAll("form[aria-busy]").forEach((form) => (form.ariaBusy = null));
  addEventListener("pageshow", release);
  addEventListener("keydown", (event) => event.key === "Escape" && release());
  document.addEventListener("htmx:afterRequest", ({ detail }) => {
    if (detail.requestConfig.verb === "post" && !detail.xhr.getResponseHeader("HX-Redirect")) release();
  });

  // A browser cannot point at a bad value that is folded away.
  document.addEventListener("invalid", ({ target }) => target.closest("details")?.setAttribute("open", ""), true);

  // What was typed in a form outlasts a step back and forth, but for secrets.
  const draftName = `draft ${location.pathname} ${new URLSearchParams(location.search).get("api")}`;
  const drafted = () => document.querySelectorAll("[data-draft] :is(input, select, textarea):not([type=password], [type=hidden])");
  const state = (field) => (/radio|checkbox/.test(field.type) ? [`${field.name} ${field.value}`, "checked"] : [field.name, "value"]);
  document.addEventListener("click", ({ target }) => {
    if (!target.closest("a[href^='../']")) return;
    sessionStorage[draftName] = JSON.stringify([...drafted()].map((field) => [state(field)[0], field[state(field)[1]]]));
  });
  const draft = new Map(JSON.parse(sessionStorage[draftName] ?? "[]"));
  for (const field of drafted()) {
    const [name, property] = state(field);
    if (draft.has(name)) field[property] = draft.get(name);
  }
  delete sessionStorage[draftName];

  document.addEventListener("change", showChosenParts);
  document.addEventListener("htmx:afterSwap", ({ target }) => {
    showTimes();
    showChosenParts();
    showFirstMistake(target);
  });
  for (const field of document.querySelectorAll("[data-zone]")) field.value = exact.resolvedOptions().timeZone;
  showTimes();
  showChosenParts();
  showFirstMistake(document);
  setInterval(showTimes, 30000);
})();
