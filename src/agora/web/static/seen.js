// A message counts as seen once its start and its end have each been in plain view for a moment,
// in a tab that is in front. The browser says what lies on top, so no bar's height is assumed.

import { $$, post } from "./dom.js";
import { refresh } from "./updates.js";

const TICK = 250; // ms
const MOMENT = 4; // ticks in a row
const INSET = 12; // px from a message's edge to its words
const watched = new Map(); // by a message's id: for how many ticks each of its ends has shown
const marked = new Set();

function endsInView(message) {
  const { left, right, top, bottom } = message.getBoundingClientRect();
  const shows = (x, y) => message.contains(document.elementFromPoint(x, y));
  const across = [left + INSET, (left + right) / 2];
  return [top + INSET, bottom - INSET].map(
    (y) => !document.hidden && y > 0 && y < innerHeight && across.every((x) => shows(x, y)),
  );
}

async function look() {
  const ids = [];
  for (const message of $$("[data-unseen]")) {
    const id = message.dataset.unseen;
    if (marked.has(id)) continue;
    const before = watched.get(id) ?? [0, 0];
    const count = (shown, end) => (shown || before[end] >= MOMENT ? before[end] + 1 : 0);
    watched.set(id, endsInView(message).map(count));
    if (Math.min(...watched.get(id)) >= MOMENT) ids.push(id);
  }
  if (!ids.length) return;
  for (const id of ids) marked.add(id), watched.delete(id);
  const answer = await post("/do/seen", new URLSearchParams({ ids: ids.join(" ") }));
  if (answer.error) setTimeout(() => ids.forEach((id) => marked.delete(id)), 5000);
  else refresh();
}

setInterval(look, TICK);
