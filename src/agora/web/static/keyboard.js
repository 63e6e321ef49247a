// The keyboard: shortcuts, and completing @mentions.

import { $, $$, attach, element } from "./dom.js";
import { changed } from "./drafts.js";

const MENTION = /(?<![\p{L}\p{N}])@([\p{L}\p{M}\p{N}._-]*)$/u;

function offer(field) {
  $("#mentions")?.remove();
  field.removeAttribute("aria-activedescendant");
  const begun = field.matches("[data-mentions]:focus") && beforeCaret(field).match(MENTION);
  if (!begun) return;
  const handles = $("#rail").dataset.handles.split(" ").filter(Boolean).sort();
  const fitting = handles.filter((handle) => handle.startsWith(begun[1].toLowerCase()));
  if (!fitting.length) return;
  const list = element("ul", { id: "mentions", role: "listbox", ariaLabel: "Seats" });
  for (const [n, handle] of fitting.slice(0, 8).entries()) {
    const onmousedown = (event) => (event.preventDefault(), complete(field, handle));
    const item = { id: `mention-${n}`, role: "option", textContent: handle, onmousedown };
    list.append(element("li", item));
  }
  attach(field.form, list);
  choose(field, list.firstChild);
}

const beforeCaret = (field) => field.value.slice(0, field.selectionStart);

function choose(field, option) {
  for (const other of option.parentNode.children) other.ariaSelected = other === option;
  field.setAttribute("aria-activedescendant", option.id);
}

function complete(field, handle) {
  const begun = beforeCaret(field).match(MENTION);
  if (begun) field.setRangeText(`@${handle} `, begun.index, field.selectionStart, "end");
  changed(field.form);
  offer(field);
}

// An update sets the values of other forms, which must not close this field's list.
addEventListener("input", ({ target }) => {
  if (target.contains(document.activeElement)) offer(document.activeElement);
});
addEventListener("focusout", () => $("#mentions")?.remove());

addEventListener("keydown", (event) => {
  const { key, target } = event;
  const chosen = $("#mentions [aria-selected=true]");
  if (event.isComposing) return;
  if (key === "Enter" && (event.ctrlKey || event.metaKey) && target.matches("textarea")) {
    target.form.requestSubmit($("button:not([type])", target.form)); // which may ask first
  } else if (chosen && (key === "Enter" || key === "Tab")) {
    complete(target, chosen.textContent);
  } else if (chosen && (key === "ArrowDown" || key === "ArrowUp")) {
    choose(target, (key === "ArrowUp" ? chosen.previousSibling : chosen.nextSibling) ?? chosen);
  } else if (key === "Escape") {
    const drop = target.closest("details.drop[open]");
    if (chosen) $("#mentions").remove();
    else if (drop) (drop.open = false), $("summary", drop).focus();
    else target.blur();
  } else {
    const busy = target.matches("input, textarea, select");
    const aim = $$("[data-key]").find((each) => each.dataset.key === key);
    if (!aim || busy || event.ctrlKey || event.metaKey || event.altKey) return;
    if (aim.href) aim.click();
    else aim.focus();
  }
  event.preventDefault();
});
