// The swap "morph" changes only what differs, so the focus, ticks, typed text and open parts stay.
"use strict";
(() => {
  // A request under another revision is another element: nothing that was ticked or read carries over.
  const keyOf = (node) => `${node.nodeName} ${node.dataset?.decision || node.getAttribute?.("id") || ""}`;

  function morph(old, fresh, added) {
    if (old.nodeType !== Node.ELEMENT_NODE) {
      if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
      return;
    }
    if (old.hasAttribute("data-keep")) return;
    for (const name of old.getAttributeNames()) if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
    for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);

    const spare = new Map();
    for (const child of old.childNodes) spare.get(keyOf(child))?.push(child) ?? spare.set(keyOf(child), [child]);
    const children = [...fresh.childNodes].map((child) => {
      const twin = spare.get(keyOf(child))?.shift();
      twin ? morph(twin, child, added) : added.push(child);
      return twin ?? child;
    });
    for (const child of [...spare.values()].flat()) child.remove();
    // Moving an element drops its focus, so all else moves round the one that holds it.
    let next = null;
    for (const child of children.reverse()) {
      const isPlaced = child.parentNode === old && (child.nextSibling === next || child.contains(document.activeElement));
      if (!isPlaced) old.insertBefore(child, next);
      else while (child.nextSibling !== next) old.insertBefore(child.nextSibling, child);
      next = child;
    }
  }

  htmx.defineExtension("morph", {
    handleSwap(style, target, fragment) {
      if (style !== "morph") return false;
      const added = [];
      if (fragment.firstElementChild) morph(target, fragment.firstElementChild, added);
      added.forEach((node) => node.nodeType === Node.ELEMENT_NODE && htmx.process(node));
      return true;
    },
  });

  // htmx reads an address once, but the live part stays while its `hx-get` changes or goes.
  document.addEventListener("htmx:configRequest", (event) => {
    if (event.target.id !== "live") return;
    event.detail.path = event.target.getAttribute("hx-get");
    if (!event.detail.path) event.preventDefault();
  });
})();
