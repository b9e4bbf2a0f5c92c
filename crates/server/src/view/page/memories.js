// A card for each memory.

import { byId, count, fill, number, showAll } from "./dom.js";

function showMemory(card, { info, frames, teachers, teacher_count, models }) {
  const notes = [count(info.models, "model"), info.deleted_models && `${number(info.deleted_models)} deleted`, info.full && "full",
    info.paused && "learning paused"];
  fill(card, {
    name: info.name,
    counts: notes.filter(Boolean).join(" · "),
    moreTeachers: teacher_count > teachers.length ? `Showing ${teachers.length} of ${number(teacher_count)} teachers.` : "",
    moreModels: info.models > models.length
      ? `Showing the ${models.length} most used of ${number(info.models)} models. “farfield models list” gives them all.` : "",
  });
  card.querySelector(".scroll").hidden = models.length === 0;
  showAll(card.querySelector(".teachers"), "teacher", teachers, (teacher) => teacher.name, (item, { name, models, paused }) => {
    fill(item, { teacher: name ?? "unnamed robots", taught: `taught ${number(models)}${paused ? " · paused" : ""}` });
    item.dataset.tone = paused ? "warn" : "";
  });
  showAll(card.querySelector("tbody"), "model", models, (model) => model.id, (row, model) => {
    const when = new Date(model.taught_at_unix_ms).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
    fill(row, { ...model, robot: model.robot ?? "–", when, votes: `${number(model.votes)} of ${number(frames)}` });
    row.querySelector("meter").value = model.votes / Math.max(frames, 1);
  });
}

export function showMemories(memories) {
  byId("no-memories").hidden = memories.length > 0;
  showAll(byId("memories"), "memory", memories, (memory) => memory.info.name, showMemory);
}
