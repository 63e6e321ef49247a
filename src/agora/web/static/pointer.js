// What the pointer is aimed at, and the clicks that cannot have been meant.

const CONTROLS = "a[href], button, input, textarea, select, summary, [role=option], [role=button]";
const REACTION = 500; // ms: between the clicks of a double-click, and until a change is noticed

let point = null;
let aiming = false; // the person has brought it there, and has not turned to the keys since
let pressed = false;
let releasedAt = -Infinity;
let spent = null; // a form that has just been sent: its own result may move it

const controlOf = (node) => node?.closest("label") ?? node?.closest(CONTROLS) ?? null;
export const underPointer = () => point && controlOf(document.elementFromPoint(point.x, point.y));
export const isPressed = () => pressed;
export const spend = (form) => (spent = form);

// The control that no update may move.
export function aimedAt() {
  const control = underPointer();
  if (performance.now() - releasedAt < REACTION) return control;
  return aiming && !spent?.contains(control) ? control : null;
}

// Something has come to lie under a resting pointer. It takes no click until it can have been seen.
export function arrived(control) {
  aiming = false;
  if (!control?.matches("a, button") || control.ariaDisabled) return;
  control.ariaDisabled = "true";
  setTimeout(() => (control.ariaDisabled = null), REACTION);
}

function track(event) {
  point = { x: event.clientX, y: event.clientY };
  aiming = event.pointerType !== "touch";
  pressed = event.buttons > 0;
  if (!spent?.contains(event.target)) spent = null;
}

function leave() {
  aiming = pressed = false;
}

for (const type of ["pointermove", "pointerdown", "wheel"]) {
  addEventListener(type, track, { capture: true, passive: true });
}
addEventListener("pointerup", () => {
  pressed = false;
  releasedAt = performance.now();
});
for (const type of ["keydown", "pointercancel", "blur"]) addEventListener(type, leave);
// A menu or a list of the browser's own swallows the button's release.
for (const type of ["contextmenu", "change"]) addEventListener(type, () => (pressed = false));
document.documentElement.addEventListener("pointerleave", leave);

// The second click of a double-click reaches no other control, and sends no form again.

let firstClicked = null;

function screenClick(event) {
  const control = controlOf(event.target);
  if (event.detail === 1) firstClicked = control;
  if (!control || !event.detail) return; // a key or a script
  const stray = event.detail > 1 && (control !== firstClicked || control.type === "submit");
  if (!stray && control.ariaDisabled !== "true") return;
  event.preventDefault();
  event.stopImmediatePropagation();
}

addEventListener("click", screenClick, { capture: true });
