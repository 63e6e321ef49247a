// Keeping the open screen current, without moving what the person is using.

import { $, $$, isLeftAlone } from "./dom.js";
import { fill, restoreDrafts } from "./drafts.js";
import { patch, undoable } from "./patching.js";
import { aimedAt, arrived, isPressed, underPointer } from "./pointer.js";

const GAP = 150; // ms between two fetches, at the least
const page = $("#page");
const seat = page.dataset.seat;
const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));
const topOf = (node) => node.getBoundingClientRect().top;
const inView = (node) => node.getBoundingClientRect().bottom > 0 && topOf(node) < innerHeight;

// On a narrow screen the page goes on below the talk, and a reader down there is not following it.
const fromEnd = () => $("#talk").getBoundingClientRect().bottom - innerHeight;
export const toEnd = () => scrollBy(0, fromEnd());
export const isFollowing = (grown = 0) => $("[data-follow]") && Math.abs(fromEnd() - grown) < 60;

// Note the place, and return a function that scrolls back to it. It is kept by the field in use,
// or else the end of the talk, the control under the pointer, or the first thing in view.
function notePlace(aimed) {
  const following = isFollowing();
  const noted = (node) => node && inView(node) && { node, top: topOf(node) };
  const read = scrollY ? $$("article[id], li[id]").map(noted).filter(Boolean) : [];
  read.sort((a, b) => (a.top < 0) - (b.top < 0));
  const [pointed, focused] = [aimed, $(":focus-visible:not(main)", page)].map(noted);
  const drift = (place) => (place?.node?.isConnected ? topOf(place.node) - place.top : 0);
  return () => {
    // Each overrides the one before, unless it is pinned to the window and so has not drifted.
    if (following && $("[data-follow]")) toEnd();
    else {
      scrollBy(0, drift(read.find(({ node }) => node.isConnected)));
      scrollBy(0, drift(pointed));
    }
    scrollBy(0, drift(focused));
    if (drift(focused) < 1) return;
    page.style.minHeight = `${scrollY + innerHeight + drift(focused)}px`; // until the next update
    scrollBy(0, drift(focused));
  };
}

// Whether an update moves a control shows only in the layout. So it is made, measured, and taken
// back before the browser paints. Returns whether it stands.
function show(fresh, aimed) {
  const [focused, under, scrolled] = [document.activeElement, underPointer(), scrollY];
  const box = aimed?.getBoundingClientRect();
  const backToPlace = notePlace(aimed);
  const undo = undoable(page, () => {
    const used = patch(page, fresh.cloneNode(true));
    for (const form of $$("form", page)) if (!used.includes(form) && !isLeftAlone(form)) fill(form);
    restoreDrafts();
    backToPlace();
  });
  const { x, y } = aimed?.getBoundingClientRect() ?? {};
  const moved = aimed && (underPointer() !== aimed || Math.hypot(x - box.x, y - box.y) > 2);
  if (moved) {
    undo();
    scrollTo(scrollX, scrolled);
  } else if (underPointer() !== under) arrived(underPointer());
  if (focused !== document.activeElement) focused?.focus({ preventScroll: true });
  return !moved;
}

let latest = null;
let waiting = false; // whether the latest screen has yet to be shown
let heldBy = null;

function showWaiting() {
  const aimed = waiting && aimedAt();
  if (!waiting || isPressed() || (aimed && aimed === heldBy)) return;
  waiting = !show(latest, aimed);
  heldBy = waiting ? aimed : null;
  $("#held").hidden = !waiting;
}

function receive(html) {
  const fresh = new DOMParser().parseFromString(html, "text/html");
  if (!$("#page", fresh)) throw new Error("That is no screen.");
  // Another seat has logged in. It must not find, or send, what this one has typed.
  if (![seat, ""].includes($("#page", fresh).dataset.seat)) return location.reload();
  for (const form of fresh.forms) form.setAttribute("autocomplete", "off"); // as in the open one
  document.title = fresh.title;
  [latest, waiting, heldBy] = [$("#page", fresh), true, null];
  showWaiting();
}

let stale = false;
let fetching = false;
let socket = null;

export async function refresh() {
  stale = true;
  if (fetching) return;
  fetching = true;
  while (stale) {
    stale = false;
    try {
      const response = await fetch(page.dataset.live || location.href);
      receive(await response.text());
      $("#offline").hidden = true;
      if (!socket && response.status !== 401) listen();
    } catch {
      $("#offline").hidden = false;
      stale = true;
      await sleep(1000);
    }
    await sleep(document.hidden ? 10 * GAP : GAP);
  }
  fetching = false;
}

export function listen() {
  socket = new WebSocket(`${location.origin.replace("http", "ws")}/live`);
  socket.onmessage = refresh;
  socket.onclose = async () => {
    await sleep(500);
    socket = null;
    refresh();
  };
}

setInterval(showWaiting, 100);
// A form that was passed over catches up when the person leaves it.
addEventListener("focusout", ({ target, relatedTarget }) => {
  if (latest && target.form && target.form !== relatedTarget?.form) waiting = true;
});
