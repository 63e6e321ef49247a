// A draft is what the person has changed in a form. The browser stores it under the seat and the
// form's key, with the retry key of a send that has had no answer.

import { $, $$ } from "./dom.js";

const LIFETIME = 7 * 86_400_000; // ms, as long as a login
const PREFIX = "draft ";
const seat = $("#page").dataset.seat;
const attempts = new WeakMap();

// A form is known by what it is about. Attributes are read since a field can be named `id`.
export const formKey = (form) => `${form.getAttribute("id")} ${form.getAttribute("action")}`;
export const fieldsOf = (form) => $$(":is(input, textarea, select)[name]:not([type=hidden])", form);

const isBox = (field) => field.type === "checkbox" || field.type === "radio";
const fieldKey = (field) => (isBox(field) ? `${field.name}=${field.value}` : field.name);
const read = (field) => (isBox(field) ? field.checked : field.value);

function initial(field) {
  if (!field.options) return isBox(field) ? field.defaultChecked : field.defaultValue;
  return ($("[selected]", field) ?? field.options[0])?.value ?? "";
}

function write(field, value) {
  // A choice that is no longer offered must not turn into another.
  if (field.options && ![...field.options].some((option) => option.value === value)) {
    field.add(new Option(value));
  }
  field[isBox(field) ? "checked" : "value"] = value;
}

const isChanged = (field) => read(field) !== initial(field);
export const hasDraft = (form) => fieldsOf(form).some(isChanged);

// A list's first choice can change, so a draft holds the choice even where it was left alone.
export function draftOf(form) {
  const held = fieldsOf(form).filter((field) => isChanged(field) || field.options);
  return new Map(hasDraft(form) ? held.map((field) => [fieldKey(field), read(field)]) : []);
}

// Show a draft, and in every other field what the server gave it.
export function fill(form, draft = new Map()) {
  for (const field of fieldsOf(form)) {
    const value = draft.get(fieldKey(field)) ?? initial(field);
    if (value !== read(field)) write(field, value);
  }
}

// After a send, only what has been typed since is left, with the choices that it was typed under.
export function clearSent(form, sent) {
  const left = draftOf(form);
  const choices = [];
  for (const field of fieldsOf(form)) {
    const key = fieldKey(field);
    const [now, then] = [left.get(key), sent.get(key)];
    if (now === undefined || then === undefined) continue;
    if (now === then) {
      left.delete(key);
      if (field.options) choices.push([key, now]);
    } else if (initial(field) === "" && !field.options && now.includes(then)) {
      left.set(key, now.replace(then, "").trimStart());
    }
  }
  form.reset();
  if (left.size) fill(form, new Map([...left, ...choices]));
  changed(form);
}

// The same request keeps its key until an answer comes, so that a retry is stored once.
export function retryKey(form, request) {
  if (attempts.get(form)?.request !== request) {
    attempts.set(form, { request, key: crypto.getRandomValues(new Uint32Array(4)).join("-") });
  }
  save(form);
  return attempts.get(form).key;
}

export function answered(form) {
  attempts.delete(form);
  save(form);
}

// Tell every script that a form's values were set, as the browser does for typing.
export const changed = (form) => form.dispatchEvent(new Event("input", { bubbles: true }));

// Storage may be off or full. A draft then lasts as long as its page.
function stored(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

const placeOf = (form) => `${PREFIX}${seat} ${formKey(form)}`;
const places = (storage) => Object.keys(storage).filter((place) => place.startsWith(PREFIX));

function save(form) {
  const draft = [...draftOf(form)];
  const kept = JSON.stringify({ draft, attempt: attempts.get(form), at: Date.now() });
  const place = placeOf(form);
  stored((all) => (draft.length ? all.setItem(place, kept) : all.removeItem(place)));
}

export function forgetDrafts(olderThan = -Infinity) {
  stored((all) => {
    for (const place of places(all)) {
      if (Date.now() - JSON.parse(all[place]).at > olderThan) all.removeItem(place);
    }
  });
}

const met = new WeakSet();

export function restoreDrafts() {
  for (const form of document.forms) {
    form.setAttribute("autocomplete", "off"); // on Back, a browser refills fields by their position
    if (met.has(form) || !form.matches("[method=post]")) continue;
    met.add(form);
    const kept = stored((all) => JSON.parse(all.getItem(placeOf(form))));
    if (!kept || hasDraft(form)) continue;
    fill(form, new Map(kept.draft));
    attempts.set(form, kept.attempt);
    form.closest("details:not(.drop)")?.setAttribute("open", "");
    changed(form);
  }
}

// A form is in use while it has a draft or the focus. A send ends that, until the person goes on.

let finished = null; // what had the focus at the end of a send

export function finish(form) {
  if (form.contains(document.activeElement)) finished = document.activeElement;
}

export function inUse(form) {
  const focused = form.contains(document.activeElement) && document.activeElement !== finished;
  return focused || hasDraft(form) || form.ariaBusy === "true";
}

addEventListener("input", ({ target }) => {
  const form = target.closest("form[method=post]");
  if (target === finished) finished = null;
  if (form) save(form);
});
addEventListener("focusin", ({ target }) => target === finished || (finished = null));
new MutationObserver(restoreDrafts).observe(document.body, { childList: true, subtree: true });
forgetDrafts(LIFETIME);
