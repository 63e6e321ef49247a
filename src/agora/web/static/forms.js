// Sending a form, and showing the answer.

import { $, $$, attach, element, post, toast } from "./dom.js";
import * as drafts from "./drafts.js";
import { spend } from "./pointer.js";
import { refresh } from "./updates.js";

// Returns whether the server answered. A form that has been taken gets the event `sent`.
export async function submit(form, button) {
  if (form.ariaBusy || (button?.dataset.confirm && !confirm(button.dataset.confirm))) return false;
  const address = button?.getAttribute("formaction") ?? form.getAttribute("action");
  const fields = new URLSearchParams(new FormData(form, button));
  const sent = drafts.draftOf(form);
  form.ariaBusy = "true";
  const answer = await post(address, fields, drafts.retryKey(form, `${address} ${fields}`));
  form.ariaBusy = null;
  clearError(form);
  if (!answer.unsure) drafts.answered(form);
  if (answer.error) showError(form, answer.error);
  else showResult(form, answer, sent);
  if (!answer.go) refresh();
  return !answer.unsure;
}

function showResult(form, { said, warnings, go }, sent) {
  drafts.clearSent(form, sent);
  if (form.matches("#logout")) drafts.forgetDrafts();
  if (go) return location.assign(go);
  if ($("output", form)) {
    $("output", form).value = [said, ...warnings].join(" ");
    $("output", form).className = warnings.length ? "bad" : "good";
    return;
  }
  drafts.finish(form);
  spend(form);
  form.closest("details.drop")?.removeAttribute("open");
  form.dispatchEvent(new Event("sent"));
  if (said && !form.matches("#composer")) toast(said);
  for (const warning of warnings) toast(warning, "wait");
}

const labelOf = (field) => field.ariaLabel ?? $("span", field.labels[0] ?? field)?.textContent;
const QUOTE_OR_FLAG = /"[^"]*"|`[^`]*`|--([a-z][a-z-]*)/g;
let errors = 0;

// A refusal names a field by its flag, or the server names it beside the refusal.
function showError(form, { message, next, fields }) {
  const typed = drafts.fieldsOf(form).filter(labelOf);
  const blamed = typed.filter((field) => fields.includes(field.name));
  const lead = blamed.length ? `${blamed.map(labelOf).join(", ")}: ` : "";
  const words = `${message} ${next}`.replace(QUOTE_OR_FLAG, (found, flag) => {
    const field = flag && typed.find(({ name }) => name === flag.replaceAll("-", "_"));
    if (field) blamed.push(field);
    return field ? `“${labelOf(field)}”` : found.replaceAll("`", "");
  });
  if (!form.isConnected) return toast(lead + words, "wait");
  const id = `error-${++errors}`;
  attach(form, element("p", { id, className: "error", role: "alert", textContent: lead + words }));
  for (const field of blamed) {
    field.ariaInvalid = "true";
    field.setAttribute("aria-describedby", id);
  }
  if (form.contains(document.activeElement)) blamed[0]?.focus();
}

function clearError(form) {
  $(".error", form)?.remove();
  for (const field of $$("[aria-invalid]", form)) {
    field.ariaInvalid = null;
    field.removeAttribute("aria-describedby");
  }
}

addEventListener("submit", (event) => {
  if (!event.target.matches("[method=post]")) return;
  event.preventDefault();
  submit(event.target, event.submitter);
});
