// Everything from the server is set as text, never as markup.

export const byId = (id) => document.getElementById(id);
export const number = (n) => n.toLocaleString("en");
export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
export const duration = (seconds) => (seconds < 120 ? `${Math.floor(seconds)} s` : `${Math.floor(seconds / 60)} min`);

/** Text that has not changed is left alone, so that it stays selected. */
export function write(element, text) {
  if (element.textContent !== `${text}`) element.textContent = text;
}

export function fill(element, texts) {
  for (const slot of element.querySelectorAll("[data-text]")) {
    if (slot.dataset.text in texts) write(slot, texts[slot.dataset.text]);
  }
}

/** Makes `parent` hold one copy of the template for each item, keeping those it has. */
export function showAll(parent, template, items, keyOf, show) {
  const old = new Map([...parent.children].map((child) => [child.dataset.key, child]));
  const children = items.map((item) => {
    const key = JSON.stringify(keyOf(item));
    const child = old.get(key) ?? document.importNode(byId(template).content.firstElementChild, true);
    child.dataset.key = key;
    show(child, item);
    return child;
  });
  if (children.length !== old.size || children.some((child, i) => child !== parent.children[i])) {
    parent.replaceChildren(...children);
  }
}

addEventListener("click", async ({ target }) => {
  if (!target.matches(".id")) return;
  getSelection().selectAllChildren(target);
  await navigator.clipboard.writeText(target.textContent);
  target.classList.add("copied");
  setTimeout(() => target.classList.remove("copied"), 1500);
});
