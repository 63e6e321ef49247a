// Each message has the parts that changed, by id. The first on a connection has them all.
const byId = (id) => document.getElementById(id);
const events = new EventSource("events");

events.onmessage = ({ data }) => {
  const { token, parts } = JSON.parse(data);
  if (token !== document.body.dataset.token) return location.reload();
  byId("offline").hidden = true;
  // Follow the talk only for a reader who has scrolled to its end.
  const { top, bottom } = byId("progress").getBoundingClientRect();
  const following = scrollY > 0 && top < innerHeight && bottom > 0;
  for (const [id, html] of Object.entries(parts)) {
    if (byId(id)) byId(id).outerHTML = html;
    else byId("turns").insertAdjacentHTML("beforeend", html);
  }
  if (following) byId("progress").scrollIntoView({ block: "nearest" });
};

// The browser goes on trying, so the page also finds a run that is resumed.
events.onerror = () => {
  byId("offline").hidden = "over" in byId("status").dataset;
};
