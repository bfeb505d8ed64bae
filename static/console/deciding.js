// Deciding on requests: no press lands on what was not read, ticking many, and the keys.
"use strict";
(() => {
  const all = (selector, within = document) => [...within.querySelectorAll(selector)];
  const top = (element) => Math.round(element.getBoundingClientRect().top);
  const bar = () => document.getElementById("ticked");
  const floor = () => (bar()?.offsetHeight ? Math.min(top(bar()), innerHeight) : innerHeight);
  const inSight = (element) => top(element) >= 0 && element.getBoundingClientRect().bottom <= floor();

  // The style sheet holds a new button for a moment. So is one that has moved under the finger, or changed its meaning.
  const GUARDED = "[data-decision], .question";
  const isHeld = (button) => button.getAnimations().length > 0;
  function hold(decision) {
    for (const button of all("button", decision)) button.getAnimations().forEach((each) => each.cancel());
    for (const button of all("button", decision)) button.animate({ opacity: [0.45, 0.45], pointerEvents: ["none", "none"] }, 800);
  }

  document.addEventListener("click", (event) => {
    const button = event.target.closest(`:is(${GUARDED}) button`);
    if (!button || !(isHeld(button) || event.detail > 1)) return;
    event.preventDefault();
    event.stopImmediatePropagation();
  }, true);
  // Taps that keep coming keep it held. By their place, since a browser hands such a tap to whatever is near.
  document.addEventListener("pointerdown", ({ x, y }) => {
    const isUnder = ({ left, right, top, bottom }) => left <= x && x <= right && top <= y && y <= bottom;
    const button = all(`:is(${GUARDED}) button`).find((each) => isUnder(each.getBoundingClientRect()) && isHeld(each));
    if (button) hold(button.closest(GUARDED));
  }, true);
  const holdAll = () => all(GUARDED).forEach(hold);
  addEventListener("pageshow", (event) => event.persisted && holdAll());
  document.addEventListener("visibilitychange", holdAll);

  // Many run only once each of their inputs has been on screen, from its first line to its last.
  const edges = new WeakMap();
  const edgesOf = (part) => (edges.get(part)?.text === part.textContent ? edges : edges.set(part, { text: part.textContent })).get(part);
  const isRead = (part) => edgesOf(part).top && edgesOf(part).bottom;
  function noteWhatIsRead() {
    const lowest = floor() + 1;
    for (const part of document.hidden ? [] : all("[data-read]")) {
      const box = part.getBoundingClientRect();
      for (const edge of ["top", "bottom"]) if (box[edge] >= -1 && box[edge] <= lowest) edgesOf(part)[edge] = true;
    }
  }

  const ticked = () => all("[form=ticked]:checked");
  const toRun = () => ticked().filter((box) => box.name === "request" && box.value.includes(":"));
  const partsOf = (row) => [...all("header [data-read]", row.closest(".group")), ...all("[data-read]", row)];
  const unread = () => toRun().map((box) => partsOf(box.closest("li")).find((part) => !isRead(part))).filter(Boolean);
  function bringIntoSight(part) {
    // One that is taller than the screen takes several steps.
    if (edgesOf(part).top && top(part) < floor() / 3 && top(part) + part.offsetHeight > floor()) scrollBy(0, floor() * 0.8);
    else part.scrollIntoView();
  }

  let meaning = "";
  function showTicks() {
    noteWhatIsRead();
    if (!bar()) return;
    for (const box of all("[data-tick-group]")) {
      const boxes = all("li [form=ticked]", box.closest(".group"));
      const count = boxes.filter((each) => each.checked).length;
      Object.assign(box, { checked: count > 0 && count === boxes.length, indeterminate: count > 0 && count < boxes.length, disabled: !boxes.length });
    }
    const [decline, run] = all("button", bar());
    const left = unread().length;
    decline.textContent = `Decline ${ticked().reduce((sum, box) => sum + Number(box.dataset.count ?? 1), 0)}`;
    run.textContent = left ? `Read ${left} more` : `Run ${toRun().length}`;
    run.disabled = !toRun().length;
    run.classList.toggle("primary", !left);
    if (meaning === "read" && !left) hold(bar());
    meaning = left ? "read" : "run";
  }

  document.addEventListener("click", (event) => {
    const [first] = event.target.matches("#ticked [data-key=r]") ? unread() : [];
    if (!first) return;
    event.preventDefault();
    event.stopPropagation();
    bringIntoSight(first);
  }, true);
  document.addEventListener("change", ({ target }) => {
    if (target.matches("[data-tick-group]")) for (const box of all("li [form=ticked]", target.closest(".group"))) box.checked = target.checked;
    showTicks();
  });
  for (const name of ["scroll", "resize", "toggle"]) addEventListener(name, showTicks, true);

  // A refresh keeps the reader's place, and holds whatever has moved all the same.
  let places, anchor, focused;
  document.addEventListener("htmx:beforeSwap", () => {
    places = new Map(all("[data-decision]").map((each) => [each, top(each)]));
    focused = (bar()?.contains(document.activeElement) ? ticked().at(-1) : document.activeElement)?.closest(".request");
    const isOnScreen = (row) => row && top(row) < innerHeight && top(row) + row.offsetHeight > 0;
    anchor = scrollY > 0 ? [focused, ...all(".request")].filter(isOnScreen) : [];
  });
  document.addEventListener("htmx:afterSwap", ({ detail }) => {
    if (detail.requestConfig.elt.closest("#ticked")) bar()?.reset();
    const row = anchor.find((each) => each.isConnected);
    if (row) scrollBy(0, top(row) - places.get(row));
    const hasLostFocus = document.activeElement === document.body || !document.activeElement.offsetHeight;
    if (focused && hasLostFocus) document.getElementById(focused.id)?.focus({ preventScroll: true });
    showTicks();
    for (const each of all("[data-decision]")) if (!(Math.abs(places.get(each) - top(each)) < 4)) hold(each);
  });

  function move(row, step) {
    const rows = all(".request");
    const waits = (each) => each.querySelector("[form=ticked]");
    const ahead = step > 0 ? rows.slice(rows.indexOf(row) + 1) : rows.slice(0, Math.max(rows.indexOf(row), 0)).reverse();
    const next = ahead.find((each) => waits(each) && (row || top(each) >= 0)) ?? (row ? null : rows.find(waits));
    next?.focus({ preventScroll: true });
    next?.scrollIntoView({ block: "nearest" });
  }

  function press(row, key) {
    if (key === "d" && ticked().length) return bar().elements.reason.focus();
    const scope = ticked().length ? bar() : (row ?? document.querySelector(".decision"));
    const button = scope?.querySelector(`[data-key=${key}]`);
    if (!button) return;
    // A key reaches what is out of sight, as a finger cannot. There it only brings the request into sight.
    const unseen = scope === row && partsOf(row).find((part) => !isRead(part));
    if (unseen) bringIntoSight(unseen);
    else if (scope === bar() || inSight(button)) button.click();
    else button.scrollIntoView({ block: "nearest" });
  }

  document.addEventListener("keydown", (event) => {
    const { key, target } = event;
    if (event.ctrlKey || event.metaKey || event.altKey || target.matches("textarea, select, input:not([type=checkbox])")) return;
    const row = target.closest(".request");
    const action = {
      j: () => (bar() ? move(row, 1) : document.querySelector("[data-key=j]")?.click()),
      k: () => move(row, -1),
      o: () => row?.querySelector("summary").click(),
      x: () => row?.querySelector("[form=ticked]")?.click(),
      a: () => (target.closest(".group") ?? all(".group").find((each) => each.querySelector("li [form=ticked]")))?.querySelector("[data-tick-group]").click(),
      r: () => press(row, "r"),
      d: () => press(row, "d"),
    }[key];
    if (!action || !document.querySelector("[data-key]")) return;
    event.preventDefault();
    if (!event.repeat || "jk".includes(key)) action();
  });
  showTicks();
  holdAll(); // Until now, taps could not prolong the hold.
})();
