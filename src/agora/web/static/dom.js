// What the other scripts share.

export const $ = (selector, within = document) => within.querySelector(selector);
export const $$ = (selector, within = document) => [...within.querySelectorAll(selector)];
export const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

// An update leaves alone what has `data-own`, which a script has added, and what has `data-keep`.
export const isLeftAlone = (node) => Boolean(node.closest("[data-own], [data-keep]"));

export function attach(parent, child) {
  child.dataset.own = "";
  parent.append(child);
}

export function toast(text, tone = "") {
  const shown = element("p", { className: `toast ${tone}`, textContent: text });
  $("#toasts").append(shown);
  setTimeout(() => shown.remove(), tone ? 12_000 : 3000);
}

// The answer is `unsure` if it does not tell whether an earlier try with this key was stored.
export async function post(address, fields, key) {
  const headers = key ? { "Idempotency-Key": key } : {};
  try {
    const signal = AbortSignal.timeout(60_000);
    const response = await fetch(address, { method: "POST", body: fields, headers, signal });
    const unsure = [401, 403, 423].includes(response.status) || response.status >= 500;
    return { unsure, ...(await response.json()) };
  } catch {
    const next = "Your text is kept. Send it again as it is: it will not be stored twice.";
    return { unsure: true, error: { message: "The server does not answer.", next, fields: [] } };
  }
}
