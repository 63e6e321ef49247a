// Changing the open screen into a fresh one. A form or a control is known again by what it is
// about, never by its place, and a form in use is left exactly as it is.

import { $$, isLeftAlone } from "./dom.js";
import { formKey, inUse } from "./drafts.js";

// The person or a script sets these, so the server's copy says nothing of them.
const LOCAL = /^(open|autocomplete|aria-(activedescendant|disabled|invalid|describedby))$/;
const MEANING = ["id", "name", "type", "href", "formaction", "data-reply"];

// A control that would do something else is another element, and so is not patched but replaced.
function identity(node) {
  if (node.nodeType !== Node.ELEMENT_NODE) return node.nodeName;
  if (node.matches("form")) return `FORM ${formKey(node)}`;
  const meaning = MEANING.map((name) => node.getAttribute(name));
  if (node.matches("button, option, [type=radio], [type=checkbox]")) meaning.push(node.value);
  if (node.matches("label") && node.control) meaning.push(identity(node.control));
  return JSON.stringify([node.nodeName, ...meaning]);
}

// Returns the forms that the patch has passed over. One in use that the fresh screen no longer
// offers is closed: it stays, with the card around it.
export function patch(page, fresh) {
  const offered = new Set($$("form", fresh).map(formKey));
  const used = $$("form", page).filter((form) => inUse(form) && !isLeftAlone(form));
  const closed = used.filter((form) => !offered.has(formKey(form)));
  const holdsClosed = (node) => closed.some((form) => node.contains(form));

  function morph(old, fresh) {
    if (old.nodeType !== Node.ELEMENT_NODE) {
      if (old.data !== fresh.data) old.data = fresh.data;
    } else if (!old.hasAttribute("data-keep") && !used.includes(old) && !old.isEqualNode(fresh)) {
      copyAttributes(old, fresh);
      morphChildren(old, fresh);
    }
  }

  function morphChildren(old, fresh) {
    // What surrounds a closed form must go on saying what that form was about.
    const isFree = (node) => !node.matches?.("[data-own]") && (node.id || !holdsClosed(node));
    const spare = Map.groupBy([...old.childNodes].filter(isFree), identity);
    const pairs = [...fresh.childNodes].map((n) => [spare.get(identity(n))?.shift() ?? n, n]);
    const wanted = new Set(pairs.map(([own]) => own));
    for (const node of [...old.childNodes]) if (!wanted.has(node)) discard(node);
    let at = old.firstChild;
    for (const [own, child] of pairs) {
      while (at && !wanted.has(at)) at = at.nextSibling;
      // A node that is moved loses the focus, so the others move around the one that has it.
      if (own === at || own.contains(document.activeElement)) at = own.nextSibling;
      else old.insertBefore(own, at);
      if (own !== child) morph(own, child);
    }
  }

  function discard(node) {
    if (node.matches?.("[data-own]")) return;
    if (!holdsClosed(node)) return node.remove();
    for (const part of $$("article, li[id], form", node)) if (!holdsClosed(part)) part.remove();
  }

  morph(page, fresh);
  for (const form of used) {
    // It has moved to another part of the screen, where the patch has made a blank copy.
    if (!form.isConnected) {
      const isCopy = (other) => formKey(other) === formKey(form) && !used.includes(other);
      $$("form", page).find(isCopy)?.replaceWith(form);
      if (!form.checkVisibility()) form.closest("details")?.setAttribute("open", "");
    }
    form.toggleAttribute("data-closed", closed.includes(form) && !form.ariaBusy);
  }
  return used;
}

function copyAttributes(old, fresh) {
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (LOCAL.test(name) || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
}

// Run `change`, and return a function that takes it back, node for node.
export function undoable(page, change) {
  const observer = new MutationObserver(() => {});
  const all = { subtree: true, childList: true };
  observer.observe(page, { ...all, attributeOldValue: true, characterDataOldValue: true });
  change();
  const records = observer.takeRecords();
  observer.disconnect();
  return () => records.reverse().forEach(undo);
}

function undo({ type, target, attributeName, oldValue, addedNodes, removedNodes, nextSibling }) {
  if (type === "childList") {
    for (const node of addedNodes) node.remove();
    for (const node of removedNodes) target.insertBefore(node, nextSibling);
  } else if (type === "characterData") target.data = oldValue;
  else if (oldValue === null) target.removeAttribute(attributeName);
  else if (attributeName === "style") target.style.cssText = oldValue; // as the policy wants
  else target.setAttribute(attributeName, oldValue);
}
