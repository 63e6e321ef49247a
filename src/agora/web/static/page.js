// The server renders every screen. These scripts keep the open one current, and send its forms.

import { $ } from "./dom.js";
import { restoreDrafts } from "./drafts.js";
import "./forms.js";
import "./keyboard.js";
import "./seen.js";
import "./thread.js";
import { listen, refresh, toEnd } from "./updates.js";

const AGEING = 30_000; // ms; ages and deadlines move without any change in the square

addEventListener("mouseover", ({ target }) => {
  if (target.dataset?.at) target.title = new Date(target.dataset.at * 1000).toLocaleString();
});
addEventListener("visibilitychange", () => document.hidden || refresh());
setInterval(refresh, AGEING);
if ($("[data-log]")) setInterval(() => document.hidden || refresh(), 2000); // a file rings no bell
restoreDrafts();
if ($("[data-follow]") && !location.hash) toEnd();
if ($("#rail")) listen();
