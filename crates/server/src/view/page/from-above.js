// Range rings, a scale, the robot and its track, over a picture from above.
// Places are percentages of the picture, so that lines and letters keep their size when it is enlarged.

const RING_STEPS_M = [5, 10, 20];
const MOST_RINGS = 8;

function svg(name, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.append(...children);
  return element;
}

/** The placement is in metres from the robot, to the right and down. */
export function annotate(canvas, { corner_m: [left, top], side_m: side, heading_deg, track_m }) {
  const percent = (metres) => `${(100 * metres) / side}%`;
  const at = (x, y) => ({ x: percent(x - left), y: percent(y - top) });
  const robot = at(0, 0);

  // The rings are named along the line to a far corner: an upper one if it can be, away from the scale.
  const [farX, farY] = [-left > side / 2 ? left : left + side, -top > side / 3 ? top : top + side];
  const reach = Math.hypot(farX, farY);
  const step = RING_STEPS_M.find((step) => reach / step <= MOST_RINGS) ?? RING_STEPS_M.at(-1);
  const ranges = Array.from({ length: Math.floor((0.9 * reach) / step) }, (_, n) => (n + 1) * step);

  canvas.querySelector("svg")?.remove();
  canvas.append(svg("svg", {},
    ...ranges.map((range) => svg("circle", { class: "ring", cx: robot.x, cy: robot.y, r: percent(range) })),
    svg("svg", { viewBox: `${left} ${top} ${side} ${side}` }, svg("polyline", { class: "track", points: [...track_m, [0, 0]].join(" ") })),
    ...ranges.map((range) => svg("text", { class: "range", ...at((farX * range) / reach, (farY * range) / reach) }, `${range} m`)),
    svg("svg", { class: "scale", x: "3%", y: "97%" }, svg("line", { x2: percent(step) }), svg("text", { y: -6 }, `${step} m`)),
    svg("svg", robot, svg("path", { class: "arrow", d: "M9 0 -7 6 -3 0 -7 -6Z", transform: `rotate(${heading_deg})` })),
  ));

  const readout = canvas.querySelector("output");
  canvas.onpointermove = canvas.onpointerdown = ({ clientX, clientY }) => {
    const box = canvas.getBoundingClientRect();
    const range = Math.hypot(left + (side * (clientX - box.left)) / box.width, top + (side * (clientY - box.top)) / box.height);
    readout.value = `${range.toFixed(1)} m from the robot`;
  };
  canvas.onpointerleave = () => (readout.value = "");
}
