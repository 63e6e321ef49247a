// A diff: fetching the lines that its response left out, and commenting on lines.
// All of this happens inside elements that a live update leaves alone.

const $ = (selector, within = document) => within.querySelector(selector);
const $$ = (selector, within = document) => [...within.querySelectorAll(selector)];
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
const fileOf = (node) => node.closest("[data-file]");
const rowAt = (file, at) => file && $(`[data-row="${at}"]`, file);

// Fetching lines. One request at a time, for the topmost gap in view, since it pushes the rest down.

const ABOVE = 90; // px; what shows above a file that a link has led to must not grow
const AHEAD = 400; // px below the screen
const inView = new Set();
const nearing = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) inView[isIntersecting ? "add" : "delete"](target);
    fillGaps();
  },
  { rootMargin: `-${ABOVE}px 0px ${AHEAD}px`, threshold: [0, 1] },
);
let filling = false;

async function fillGaps() {
  if (filling) return;
  filling = true;
  for (let gap; (gap = topmostGap()); ) await fill(gap);
  filling = false;
}

function topmostGap() {
  const top = (gap) => gap.getBoundingClientRect().top;
  const waiting = [...inView].filter((gap) => top(gap) > ABOVE && top(gap) < innerHeight + AHEAD);
  return waiting.sort((one, other) => top(one) - top(other))[0];
}

async function fill(gap) {
  inView.delete(gap);
  nearing.unobserve(gap);
  if (gap.ariaBusy) return;
  gap.ariaBusy = "true";
  const file = fileOf(gap);
  try {
    const response = await fetch(gap.dataset.lines || file.dataset.source);
    if (!response.ok) throw new Error(response.statusText);
    const lines = element("template", { innerHTML: await response.text() }).content;
    const [first, hadFocus] = [$(".ln i", lines), gap === document.activeElement];
    gap.replaceWith(lines);
    prepare(file);
    if (hadFocus) first?.focus({ preventScroll: true });
  } catch {
    gap.ariaBusy = null;
    gap.textContent = "These lines did not load. Try again";
  }
}

// Each file's line numbers are one stop for Tab, and the arrow keys move among them.
function prepare(within) {
  for (const gap of $$("[data-lines]", within)) nearing.observe(gap);
  if (!$("[data-comment]")) return;
  for (const number of $$(".ln i:not([role])", within)) {
    const { old, new: now } = number.dataset;
    const ariaLabel = `Comment on ${now ? `line ${now}` : `removed line ${old}`}`;
    Object.assign(number, { role: "button", tabIndex: -1, ariaLabel });
  }
  for (const file of within.dataset?.file ? [within] : $$("[data-file]", within)) {
    $(".ln i", file)?.setAttribute("tabindex", "0");
  }
  showComments();
  reopen();
}

// Writing a comment. What is half typed is kept for the tab, so it outlasts a reload.

const DRAFT = `comment ${$("[data-comment]")?.dataset.comment}`;
let open = null; // the form, its file, and the first and the last row that it is about

function choose(row, extending) {
  const [file, at] = [fileOf(row), Number(row.dataset.row)];
  const rows = extending && open?.file === file ? [open.first, open.last, at] : [at];
  if (rows.length === 1 && typed() && !confirm("Move your comment to this line?")) return;
  write(file, Math.min(...rows), Math.max(...rows), typed());
  $("textarea", open.form).focus();
}

const typed = () => (open ? $("textarea", open.form).value : "");

function write(file, first, last, value) {
  close();
  const field = element("textarea", { rows: 2, required: true, ariaLabel: "Your comment", value });
  const cancel = element("button", { type: "button", className: "quiet", textContent: "Cancel" });
  const form = element("form", { className: "reply commenting", onsubmit: save, oninput: keep });
  form.append(field, element("button", { className: "primary", textContent: "Add" }), cancel);
  cancel.onclick = () => finish();
  rowAt(file, last).after(form);
  for (let at = first; at <= last; at++) rowAt(file, at)?.classList.add("chosen");
  open = { form, file, first, last };
  keep();
}

function keep() {
  sessionStorage.setItem(DRAFT, JSON.stringify([open.file.id, open.first, open.last, typed()]));
}

function reopen() {
  const [id, first, last, text] = JSON.parse(sessionStorage.getItem(DRAFT) ?? "[]");
  const file = text && !open && document.getElementById(id);
  if (file && rowAt(file, last)) write(file, first, last, text);
}

function close() {
  for (const row of $$(".chosen")) row.classList.remove("chosen");
  open?.form.remove();
  open = null;
}

function finish() {
  $("i", rowAt(open.file, open.last)).focus({ preventScroll: true });
  sessionStorage.removeItem(DRAFT);
  close();
}

async function save(event) {
  event.preventDefault();
  const { form, file, first, last } = open;
  const field = $("textarea", form);
  if (field.readOnly) return;
  field.readOnly = true;
  const body = new URL(file.dataset.source, location).searchParams;
  for (const [name, value] of Object.entries({ first, last, body: field.value })) body.set(name, value);
  if (file.closest("#uncommitted")) body.set("uncommitted", 1);
  let error = { message: "The server does not answer.", next: "Your text is kept." };
  try {
    const response = await fetch($("[data-comment]").dataset.comment, { method: "POST", body });
    error = (await response.json()).error;
  } catch {
    // It is shown below.
  }
  field.readOnly = false;
  if (!error) return open?.form === form && finish();
  $(".error", form)?.remove();
  const textContent = `${error.message} ${error.next}`;
  form.append(element("p", { className: "error", role: "alert", textContent }));
}

// The server lists the unsent comments beside the diff. Each also shows below its lines.

function showComments() {
  const listed = new Map($$("#drafts > li").map((comment) => [`below-${comment.id}`, comment]));
  for (const shown of $$(".remark")) if (!listed.delete(shown.id)) shown.remove();
  for (const [id, comment] of listed) {
    const row = rowAt($(`[data-file="${comment.dataset.on}"]`), comment.dataset.below);
    const textContent = $("p", comment).textContent;
    row?.after(element("p", { id, className: "remark lines", dir: "auto", textContent }));
  }
}

addEventListener("click", ({ target, shiftKey }) => {
  if (target.matches("[data-lines]")) fill(target);
  else if (target.closest(".ln i[role]")) choose(target.closest(".ln"), shiftKey);
});

addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (!target.matches(".ln i[role]")) return;
  if (key === "Enter" || key === " ") choose(target.closest(".ln"), event.shiftKey);
  else if (key === "ArrowDown" || key === "ArrowUp") {
    const numbers = $$(".ln i", fileOf(target));
    numbers[numbers.indexOf(target) + (key === "ArrowUp" ? -1 : 1)]?.focus();
  } else return;
  event.preventDefault();
});

// A live update may bring comments, or a whole diff where there was none.
const prepared = new WeakSet();

function look() {
  const fresh = $$(".diff").filter((diff) => !prepared.has(diff));
  for (const diff of fresh) (prepared.add(diff), prepare(diff));
  showComments();
}

new MutationObserver(look).observe(document.body, { childList: true, subtree: true });
look();
