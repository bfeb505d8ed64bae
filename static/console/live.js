// Keeps pages current. Whatever polls does so on `tick`, which slows down when nobody is looking.
"use strict";
(() => {
  const trouble = document.getElementById("trouble");
  let timer;
  let waiting = Number(document.title.match(/^\((\d+)\)/)?.[1] ?? 0);
  let lastTouch = Date.now();
  let hurry = 0;

  function pause() {
    if (document.hidden) return 15000;
    if (document.querySelector("[data-moving]")) return Math.min(150 * 1.4 ** hurry++, 2000);
    return Date.now() - lastTouch > 600000 ? 10000 : 2000;
  }

  function schedule() {
    clearTimeout(timer);
    timer = setTimeout(tick, pause());
  }

  function tick() {
    htmx.trigger(document.body, "tick");
    schedule();
  }

  function showCount() {
    document.title = (waiting ? `(${waiting}) ` : "") + document.title.replace(/^\(\d+\) /, "");
    for (const badge of document.querySelectorAll("[data-waiting]")) badge.textContent = waiting || "";
    navigator.setAppBadge?.(waiting).catch(() => {});
  }

  document.addEventListener("waiting", (event) => {
    waiting = event.detail.count;
    showCount();
  });

  document.addEventListener("htmx:afterRequest", ({ detail }) => {
    const polled = detail.requestConfig.verb === "get";
    const status = detail.xhr.status;
    if (status && (status < 400 || status === 422)) {
      // A poll that succeeds says nothing about a form that failed.
      if (!polled || trouble.dataset.polled) {
        trouble.textContent = decodeURIComponent(detail.xhr.getResponseHeader("BNW-Trouble") ?? "");
        trouble.dataset.polled = "";
        trouble.hidden = !trouble.textContent;
      }
      if (polled) return;
      hurry = 0;
      return schedule();
    }
    const page = new DOMParser().parseFromString(detail.xhr.responseText, "text/html");
    trouble.textContent = status
      ? (page.querySelector("h1 + p")?.textContent ?? `The node answered with the status ${status}.`)
      : "The node does not answer. This page may be out of date.";
    trouble.dataset.polled = polled ? "yes" : "";
    trouble.hidden = false;
  });

  trouble.addEventListener("click", () => (trouble.hidden = true));
  document.addEventListener("visibilitychange", () => document.hidden || tick());
  for (const name of ["pointermove", "keydown"]) addEventListener(name, () => (lastTouch = Date.now()));
  schedule();
})();
