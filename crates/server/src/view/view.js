// Polls only while the page is visible, since the server draws only while it is being polled.
// Everything from the server is set as text, never as markup.

const ROBOTS_EVERY_MS = 250;
const MEMORIES_EVERY_MS = 2000;
const STALE_AFTER_S = 3;
const LESSONS = {
  RESULT_LEARNED: ["Learned", "good"],
  RESULT_STORING: ["Storing", "warn"],
  RESULT_ALREADY_KNOWN: ["Already known", ""],
  RESULT_NOT_NEEDED: ["Nothing new", ""],
  RESULT_NOT_ASKED: ["Not learning", ""],
  RESULT_UNTEACHABLE: ["Cannot learn", "warn"],
  RESULT_REFUSED: ["Refused", "bad"],
};

const byId = (id) => document.getElementById(id);
const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

async function get(path) {
  const token = sessionStorage.getItem("token");
  const reply = await fetch(path, { headers: token ? { authorization: `Bearer ${token}` } : {} });
  if (!reply.ok) throw Object.assign(new Error(await reply.text()), { status: reply.status });
  return reply;
}

function fill(element, texts) {
  for (const slot of element.querySelectorAll("[data-text]")) {
    const text = texts[slot.dataset.text]?.toString();
    if (text !== undefined && slot.textContent !== text) slot.textContent = text;
  }
}

/** Makes `parent` hold one copy of the template for each item, keeping those it has. */
function showAll(parent, template, items, keyOf, show) {
  const old = new Map([...parent.children].map((child) => [child.dataset.key, child]));
  const children = items.map((item) => {
    const child = old.get(keyOf(item)) ?? byId(template).content.firstElementChild.cloneNode(true);
    child.dataset.key = keyOf(item);
    show(child, item);
    return child;
  });
  if (children.length !== old.size || children.some((child, i) => child !== parent.children[i])) {
    parent.replaceChildren(...children);
  }
}

async function showPictures(card, robot) {
  const { top, bottom } = card.getBoundingClientRect();
  if (card.dataset.shot === `${robot.shot}` || card.dataset.loading || bottom < 0 || top > innerHeight) return;
  card.dataset.loading = "yes";
  const loads = [...card.querySelectorAll("img")].map(async (image) => {
    const kind = image.dataset.picture;
    image.parentElement.hidden = !robot.pictures.includes(kind);
    if (image.parentElement.hidden) return;
    const query = new URLSearchParams({ memory: robot.memory, robot: robot.name, kind, shot: robot.shot });
    image.src = URL.createObjectURL(await (await get(`api/picture?${query}`)).blob());
    await image.decode().finally(() => URL.revokeObjectURL(image.src));
    image.parentElement.style.setProperty("--aspect", image.naturalWidth / image.naturalHeight);
  });
  if ((await Promise.allSettled(loads)).every((load) => load.status === "fulfilled")) card.dataset.shot = robot.shot;
  delete card.dataset.loading;
}

function showRobot(card, robot) {
  const [lesson, tone] = LESSONS[robot.lesson];
  const stale = robot.silent_s > STALE_AFTER_S;
  fill(card, {
    name: robot.name || "unnamed robot",
    where: `memory ${robot.memory} · ${robot.width}×${robot.height}${stale ? ` · silent for ${Math.round(robot.silent_s)} s` : ""}`,
    rate: stale ? "0.0" : robot.frames_per_s.toFixed(1),
    latency: robot.latency_ms.toFixed(1),
    voters: robot.voters,
    dropped: robot.dropped_frames,
    grid: `Cost grid, ${robot.grid_length_m} m`,
    map: `Map, ${robot.grid_length_m} m`,
    lesson,
    reason: robot.reason,
  });
  card.classList.toggle("stale", stale);
  card.querySelector(".chip").dataset.tone = tone;
  showPictures(card, robot);
}

function showFleet(fleet) {
  const aside = fleet.set_aside ? ` · ${fleet.set_aside} set aside` : "";
  const queues = ` · lag ${fleet.lag} · outbox ${fleet.outbox}${aside}`;
  const [text, tone] = !fleet.enabled ? ["No fleet: this node works alone", ""]
    : fleet.connected ? [`Fleet connected${queues}`, "good"] : [`Fleet offline${queues}`, "warn"];
  Object.assign(byId("fleet"), { textContent: text, title: fleet.last_error, hidden: false }).dataset.tone = tone;
}

function showMemory(card, { info, frames, teachers, models }) {
  const notes = [count(info.models, "model"), info.deleted_models && `${info.deleted_models} deleted`, info.full && "full",
    info.paused && "learning paused"];
  const taught = teachers.map(([robot, n]) => `${robot || "unnamed robots"} (${n})`).join(", ");
  fill(card, { name: info.name, counts: notes.filter(Boolean).join(" · "), teachers: taught && `Taught by ${taught}` });
  showAll(card.querySelector("tbody"), "model", models, (model) => model.id, (row, model) => {
    const when = new Date(model.taught_at_unix_ms).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
    fill(row, { ...model, robot: model.robot || "–", when, votes: `${model.votes} of ${frames}` });
    row.querySelector("meter").value = model.votes / Math.max(frames, 1);
  });
}

function showProblems(problems) {
  if (byId("problems").textContent === problems.join("")) return;
  byId("problems").replaceChildren(...problems.map((textContent) => Object.assign(document.createElement("li"), { textContent })));
}

let memoriesDue = 0;

async function refresh() {
  const { node, fleet, robots } = await (await get("api/robots")).json();
  byId("sign-in").hidden = true;
  byId("content").hidden = false;
  byId("node").textContent = `node ${node.node_id.slice(0, 8)} · v${node.version} · ${count(node.workers, "core")}, ${node.simd}`;
  showFleet(fleet);
  showProblems(node.problems);
  byId("no-robots").hidden = robots.length > 0;
  showAll(byId("robots"), "robot", robots, (robot) => JSON.stringify([robot.memory, robot.name]), showRobot);
  if (performance.now() < memoriesDue) return;
  const memories = await (await get("api/memories")).json();
  memoriesDue = performance.now() + MEMORIES_EVERY_MS;
  byId("no-memories").hidden = memories.length > 0;
  showAll(byId("memories"), "memory", memories, (memory) => memory.info.name, showMemory);
}

function askForToken() {
  showProblems(sessionStorage.getItem("token") ? ["This node does not know that token."] : []);
  sessionStorage.removeItem("token");
  byId("content").hidden = true;
  byId("sign-in").hidden = false;
  return new Promise((signedIn) => {
    byId("sign-in").onsubmit = (event) => {
      event.preventDefault();
      sessionStorage.setItem("token", encodeURIComponent(byId("token").value.trim()));
      event.target.reset();
      signedIn();
    };
  });
}

for (;;) {
  try {
    if (!document.hidden) await refresh();
  } catch (error) {
    if (error.status === 401) await askForToken();
    else showProblems([error.status ? error.message : "The node cannot be reached. Trying again…"]);
  }
  await new Promise((wake) => setTimeout(wake, ROBOTS_EVERY_MS));
}
