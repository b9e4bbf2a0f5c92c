// Polls only while the page is visible, since the server takes pictures only while it is being polled.

import { byId, count, duration, fill, write } from "./dom.js";
import { showMemories } from "./memories.js";
import { showRobots } from "./robots.js";
import { get, hasToken, setToken } from "./session.js";

const ROBOTS_EVERY_MS = 250;
const MEMORIES_EVERY_MS = 2000;
const WARN_AFTER_MS = 2500;

/** When the oldest request that has had no answer was sent, and what went wrong if that is known. */
let waiting = null;
let memoriesDue = 0;

function showConnection() {
  const waitedMs = waiting ? performance.now() - waiting.since : 0;
  const isLost = Boolean(waiting?.fault) || waitedMs > WARN_AFTER_MS;
  byId("connection").hidden = !isLost;
  document.body.classList.toggle("lost", isLost);
  if (!isLost) return;
  const fault = waiting.fault ?? "The node is not answering.";
  write(byId("connection"), `${fault} What is shown is ${duration(waitedMs / 1000)} old. Trying again…`);
  for (const card of byId("robots").children) {
    fill(card, { state: "Unknown", rate: "–", latency: "–", voters: "–", warning: "old" });
  }
}

function showFleet(fleet) {
  const aside = fleet.set_aside ? ` · ${fleet.set_aside} set aside` : "";
  const queues = ` · lag ${fleet.lag} · outbox ${fleet.outbox}${aside}`;
  const [text, tone] = !fleet.enabled ? ["No fleet: this node works alone", ""]
    : fleet.connected ? [`Fleet connected${queues}`, "good"] : [`Fleet offline${queues}`, "warn"];
  Object.assign(byId("fleet"), { textContent: text, title: fleet.last_error, hidden: false }).dataset.tone = tone;
}

function showProblems(problems) {
  if (byId("problems").textContent === problems.join("")) return;
  byId("problems").replaceChildren(...problems.map((textContent) => Object.assign(document.createElement("li"), { textContent })));
}

/** An empty page must not claim more than its token can know. */
function showRights(token) {
  const [readsAll, readsNone] = [!token || token.reads.includes("*"), token?.reads.length === 0];
  const names = token?.reads.map((name) => `“\u2068${name}\u2069”`).join(", ");
  byId("signed-in").hidden = !token;
  if (token) fill(byId("signed-in"), { name: token.name, reads: `may read ${readsAll ? "every memory" : names || "nothing"}` });
  byId("no-rights").hidden = !readsNone;
  byId("content").hidden = readsNone;
  write(byId("no-robots"), `No robot has sent this node a frame${readsAll ? "" : ` for ${names}`} in the last 30 minutes.`);
  write(byId("no-memories"), readsAll ? "Nothing has been learned yet." : `This token may read only ${names}, and this node has no such memory.`);
}

function signOut(problems) {
  setToken(null);
  [waiting, memoriesDue] = [null, 0];
  for (const id of ["robots", "memories"]) byId(id).replaceChildren();
  for (const id of ["content", "no-rights", "no-memories", "signed-in", "node", "fleet"]) byId(id).hidden = true;
  showProblems(problems);
  byId("sign-in").hidden = false;
  byId("token").focus();
}

async function refreshMemories() {
  memoriesDue = Infinity;
  try {
    showMemories(await (await get("api/memories")).json());
    memoriesDue = performance.now() + MEMORIES_EVERY_MS;
  } catch {
    // What keeps them from coming will keep the robots too, and is reported there.
    memoriesDue = 0;
  }
}

async function refresh() {
  waiting ??= { since: performance.now() };
  let reply;
  try {
    reply = await (await get("api/robots")).json();
  } catch (error) {
    if (error.status === 401) signOut(hasToken() ? ["This node does not know that token."] : []);
    else if (waiting && error.name !== "TimeoutError") waiting.fault = error.status ? `The node says: ${error.message}.` : "The node cannot be reached.";
    return;
  }
  waiting = null;
  const { node, fleet, token, robots, robot_count } = reply;
  byId("node").hidden = false;
  fill(byId("node"), { id: node.node_id, about: `· v${node.version} · ${count(node.workers, "core")}, ${node.simd}` });
  showFleet(fleet);
  showProblems(node.problems);
  showRights(token);
  showRobots(robots, robot_count);
  if (performance.now() >= memoriesDue) refreshMemories();
}

byId("sign-out").onclick = () => signOut([]);
byId("sign-in").onsubmit = (event) => {
  event.preventDefault();
  setToken(byId("token").value.trim());
  event.target.reset();
  event.target.hidden = true;
};

// On a timer of its own, since a node that has hung neither answers nor fails.
setInterval(showConnection, ROBOTS_EVERY_MS);
for (;;) {
  if (!document.hidden && byId("sign-in").hidden) await refresh();
  showConnection();
  await new Promise((wake) => setTimeout(wake, ROBOTS_EVERY_MS));
}
