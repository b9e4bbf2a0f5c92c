// A card for each robot.

import { byId, duration, fill, number, showAll, write } from "./dom.js";
import { annotate } from "./from-above.js";
import { get } from "./session.js";

const LESSONS = {
  RESULT_LEARNED: ["Learned", "good"],
  RESULT_STORING: ["Storing", "warn"],
  RESULT_ALREADY_KNOWN: ["Already known", ""],
  RESULT_NOT_NEEDED: ["Nothing new", ""],
  RESULT_NOT_ASKED: ["Not learning", ""],
  RESULT_UNTEACHABLE: ["Cannot learn", "warn"],
  RESULT_REFUSED: ["May not learn", "bad"],
};
const STATES = { live: ["Live", "good"], refused: ["Refused", "bad"], stale: ["Stale", "warn"] };
const LOSSES = {
  pose: "has stopped sending poses, so its frames no longer join the map.",
  ground: "no longer measures any ground. Its range may have failed, or its view may be blocked.",
};
const CAPTIONS = {
  overlay: "Near and far",
  labels: "Near labels",
  grid: "This frame from above, with forward up",
  map: "Map, with x to the right and y up",
};

async function load(figure, query, version) {
  // A figure takes no room until it has a picture, so it is the card that has to be in sight.
  const { top, bottom } = figure.closest("article").getBoundingClientRect();
  const isInSight = (bottom >= 0 && top <= innerHeight) || figure.ariaExpanded === "true";
  if (figure.dataset.version === `${version}` || figure.dataset.loading || !isInSight) return;
  figure.dataset.loading = "yes";
  try {
    const reply = await get(`api/picture?${new URLSearchParams(query)}`);
    const image = Object.assign(new Image(), { src: URL.createObjectURL(await reply.blob()), alt: CAPTIONS[query.kind] });
    await image.decode().finally(() => URL.revokeObjectURL(image.src));
    image.dataset.picture = query.kind;
    const [shown, placement] = [figure.querySelector("img"), reply.headers.get("farfield-placement")];
    shown.replaceWith(image);
    if (placement) annotate(image.parentElement, JSON.parse(placement));
    figure.style.setProperty("--aspect", image.naturalWidth / image.naturalHeight);
    figure.hidden = false;
    figure.dataset.version = version;
  } catch (error) {
    // The node no longer has it. Any other failure is tried again, and the page's own polling reports it.
    if (error.status === 400) figure.hidden = true;
  }
  delete figure.dataset.loading;
}

function showPictures(parent, robot, pictures) {
  const loads = [];
  showAll(parent, "picture", pictures, ({ camera, kind }) => [camera?.name, kind], (figure, { camera, kind }) => {
    const { state } = camera ?? robot;
    const size = kind === "overlay" ? `, ${camera.size.join("×")}` : "";
    fill(figure, { owner: robot.name, camera: camera?.name ?? "", caption: CAPTIONS[kind] + size, warning: state === "live" ? "" : "old" });
    figure.classList.toggle("old", state !== "live");
    const query = { memory: robot.memory, robot: robot.name, camera: camera?.name ?? "", kind };
    loads.push([figure, query, camera?.shot ?? robot.answered_frames]);
  });
  return loads;
}

/** Returns the pictures to load. */
function showRobot(card, robot) {
  const { cameras, frames_per_s: rate } = robot;
  const [[state, stateTone], [lesson, lessonTone]] = [STATES[robot.state], LESSONS[robot.lesson] ?? ["", ""]];
  const isLive = robot.state === "live";
  const pictures = cameras.flatMap((camera) => camera.pictures.map((kind) => ({ camera, kind })));
  fill(card, {
    name: robot.name || "unnamed robot",
    state: robot.state === "stale" ? `${state}: silent for ${duration(robot.silent_s)}` : state,
    memory: robot.memory,
    rate: isLive ? (rate?.toFixed(rate < 0.1 ? 2 : 1) ?? "–") : "0.0",
    latency: isLive ? robot.latency_ms.toFixed(1) : "–",
    voters: isLive ? robot.voters : "–",
    dropped: number(robot.dropped_frames),
    refused: number(robot.refused_frames),
    note: robot.answered_frames && !pictures.length ? "No camera picture yet: they are taken only while this page is in view." : "",
    lesson,
    reason: robot.reason?.replace(/^learned nothing: /, "") ?? "",
  });
  card.dataset.state = robot.state;
  card.querySelector(".state").dataset.tone = stateTone;
  card.querySelector(".lesson").hidden = !lesson;
  card.querySelector(".lesson .chip").dataset.tone = isLive ? lessonTone : "";
  showAll(card.querySelector(".refusals"), "refusal", cameras.filter((camera) => camera.refusal), (camera) => camera.name,
    (item, { name, refusal }) => fill(item, { camera: name || "a frame", refusal }));
  const losses = cameras.flatMap((camera) => Object.keys(LOSSES).filter((part) => camera[part] === "lost").map((part) => [camera.name, part]));
  showAll(card.querySelector(".losses"), "loss", losses, (loss) => loss,
    (item, [name, part]) => fill(item, { camera: name || "The camera", loss: LOSSES[part] }));

  const above = robot.has_map ? [{ kind: "map" }] : pictures.filter(({ kind }) => kind === "grid");
  return [
    ...showPictures(card.querySelector(".above"), robot, above),
    ...showPictures(card.querySelector(".cameras"), robot, pictures.filter(({ kind }) => kind !== "grid")),
  ];
}

export function showRobots(robots, total) {
  const loads = [];
  byId("no-robots").hidden = robots.length > 0;
  const more = `Showing ${robots.length} of ${number(total)} robots: the refused first, then the live.`;
  write(byId("more-robots"), total > robots.length ? more : "");
  showAll(byId("robots"), "robot", robots, (robot) => [robot.memory, robot.name], (card, robot) => loads.push(...showRobot(card, robot)));
  loads.forEach((picture) => load(...picture));
}

/** The figure itself fills the window, so it stays live. */
function enlarge(chosen) {
  for (const figure of document.querySelectorAll("figure")) {
    figure.ariaExpanded = figure === chosen && figure.ariaExpanded !== "true";
  }
}

addEventListener("click", ({ target }) => enlarge(target.closest("figure")));
addEventListener("keydown", (event) => {
  if (event.key === "Escape") enlarge(null);
  if (event.target.matches("figure") && ["Enter", " "].includes(event.key)) {
    event.preventDefault();
    enlarge(event.target);
  }
});
