// A thread's composer and its ledger.

import { $, $$ } from "./dom.js";
import { changed } from "./drafts.js";
import { submit } from "./forms.js";
import { isFollowing, toEnd } from "./updates.js";

// The message that is replied to is a field, and so a part of the draft.
function showReplyTarget() {
  const id = $("#replying input").value;
  const author = $$("[data-author]").find(({ dataset }) => dataset.reply === id)?.dataset.author;
  $("#replying").hidden = !id;
  $("#replying span").textContent = `Replying to ${author ? `${author}, ` : ""}${id}`;
}

addEventListener("click", ({ target }) => {
  if (target.dataset.reply === undefined) return;
  $("#replying input").value = target.dataset.reply;
  changed($("#composer"));
  $("#draft").focus({ preventScroll: true });
});

if ($("#composer")) {
  const composer = $("#composer");
  let height = composer.offsetHeight;
  composer.addEventListener("input", showReplyTarget);
  composer.addEventListener("sent", toEnd);
  // As it grows, it pushes the latest message up and does not cover it.
  new ResizeObserver(() => {
    const grown = composer.offsetHeight - height;
    height += grown;
    if (grown > 0 && isFollowing(grown)) toEnd();
  }).observe(composer);
}

// A short thread is verified unasked: at once, and then every few seconds while it grows.

let verified = null;

async function verify() {
  const ledger = $("[data-unasked]");
  const length = ledger?.dataset.unasked;
  if (ledger && verified !== length && $("#offline").hidden && (await submit(ledger))) {
    verified = length;
  }
}

if ($("#ledger")) setInterval(verify, 3000);
verify();
