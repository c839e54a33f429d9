// Reads values off the figures, switches their lines, enlarges them and saves them.
// A figure's probes come from figures/probes.py, and the slices from values.py.
"use strict";

const PNG_DPI = 300;
const CSS_DPI = 96;
const slices = JSON.parse(document.getElementById("slices").textContent);
const readout = document.getElementById("readout");
let latest = 0; // Slices are unpacked in the background, and only the last request is shown.

const fromBase64 = (text) => Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
const clamp = (value, last) => Math.max(0, Math.min(last, value));
const indexOfLeast = (values) => values.indexOf(Math.min(...values));

async function inflate(field) {
  const stream = new Blob([fromBase64(field.codes)]).stream();
  const bytes = await new Response(stream.pipeThrough(new DecompressionStream("deflate"))).arrayBuffer();
  return new { 1: Uint8Array, 2: Uint16Array, 4: Uint32Array }[field.bytes](bytes);
}

// `place` has a position along each of the slice's dimensions.
async function textAt(slice, place) {
  slice.codes ??= Promise.all(slice.fields.map(inflate));
  let cell = 0;
  for (const [dim, labels] of Object.entries(slice.dims)) cell = cell * labels.length + place[dim];
  const codes = await slice.codes;
  return slice.fields.map((field, number) => field.texts[codes[number][cell]]).join("");
}

// Where a step along an axis lies, as a fraction of the figure, and the reverse.
function fractionOf(axis, step) {
  const [first, last] = axis.ends;
  return first + ((last - first) * step) / Math.max(1, axis.positions.length - 1);
}

function stepAt(axis, fraction) {
  const [first, last] = axis.ends;
  const steps = axis.positions.length - 1;
  return steps ? clamp(Math.round((steps * (fraction - first)) / (last - first)), steps) : 0;
}

class Figure {
  constructor(element) {
    this.element = element;
    this.sheet = element.querySelector(".sheet");
    this.image = element.querySelector("img");
    this.source = this.image.src;
    this.switches = [...element.querySelectorAll(".tools input")];
    this.probes = JSON.parse(element.dataset.probes ?? "[]");
    for (const box of this.switches) box.addEventListener("change", () => this.switchLines());
    for (const button of element.querySelectorAll(".save")) {
      button.addEventListener("click", () => this.save(button.value));
    }
    element.querySelector(".enlarge").addEventListener("click", () => this.enlarge());
    element.addEventListener("keydown", (event) => {
      if (event.key === "Escape") this.enlarge(false);
    });
    if (this.probes.length) this.listen();
  }

  listen() {
    const sheet = this.sheet;
    this.at = { panel: 0, x: Math.floor((this.probes[0].x?.positions.length ?? 0) / 2), y: 0, spots: 0 };
    this.cursor = sheet.appendChild(Object.assign(document.createElement("i"), { hidden: true }));
    sheet.tabIndex = 0;
    sheet.setAttribute("role", "application");
    sheet.setAttribute("aria-label", `${this.image.alt} Arrow keys read values. Page Up and Page Down change the panel.`);
    for (const type of ["pointermove", "pointerdown"]) sheet.addEventListener(type, (event) => this.point(event));
    sheet.addEventListener("keydown", (event) => this.press(event));
    sheet.addEventListener("focus", () => this.show());
    sheet.addEventListener("blur", () => this.hide());
    sheet.addEventListener("pointerleave", (event) => {
      if (event.pointerType === "mouse") this.hide();
    });
  }

  point(event) {
    const frame = this.image.getBoundingClientRect();
    const x = (event.clientX - frame.left) / frame.width;
    const y = (event.clientY - frame.top) / frame.height;
    const inside = ({ box: [left, top, right, bottom] }) => left <= x && x <= right && top <= y && y <= bottom;
    const panel = this.probes.findIndex(inside);
    if (panel < 0) return this.hide();
    const probe = this.probes[panel];
    this.at = { panel, x: probe.x ? stepAt(probe.x, x) : 0, y: probe.y ? stepAt(probe.y, y) : 0, spots: 0 };
    if (probe.spots) {
      const [left, top] = this.cell();
      const distance = ([dx, dy]) => Math.hypot((left + dx - x) * frame.width, (top + dy - y) * frame.height);
      this.at.spots = indexOfLeast(probe.spots.offsets.map(distance));
    }
    this.show();
  }

  press(event) {
    const probe = this.probes[this.at.panel];
    const down = ["y", "spots"].find((axis) => probe[axis]) ?? "panel";
    const moves = {
      ArrowLeft: ["x", -1], ArrowRight: ["x", 1], ArrowUp: [down, -1], ArrowDown: [down, 1],
      PageUp: ["panel", -1], PageDown: ["panel", 1], Home: ["x", -Infinity], End: ["x", Infinity],
    };
    if (!(event.key in moves)) return;
    event.preventDefault();
    const [axis, step] = moves[event.key];
    const count = axis === "panel" ? this.probes.length : probe[axis]?.positions.length ?? 1;
    this.at[axis] = clamp(this.at[axis] + step * (event.shiftKey ? 10 : 1), count - 1);
    this.show();
  }

  // The middle of the cell that is read.
  cell() {
    const { box: [left, top, right, bottom], x, y } = this.probes[this.at.panel];
    return [x ? fractionOf(x, this.at.x) : (left + right) / 2, y ? fractionOf(y, this.at.y) : (top + bottom) / 2];
  }

  // A line across the panel where only one axis is read, and else a ring.
  moveCursor(probe) {
    const [left, top, right, bottom] = probe.box;
    const [dx, dy] = probe.spots?.offsets[this.at.spots] ?? [0, 0];
    const [x, y] = this.cell();
    let [shape, ...box] = ["ring", x + dx, y + dy, 0, 0];
    if (!probe.spots && !probe.y) [shape, ...box] = ["line", x, top, 0, bottom - top];
    if (!probe.spots && !probe.x) [shape, ...box] = ["line", left, y, right - left, 0];
    ["left", "top", "width", "height"].forEach((side, n) => (this.cursor.style[side] = `${100 * box[n]}%`));
    Object.assign(this.cursor, { className: shape, hidden: false });
  }

  async show() {
    const probe = this.probes[this.at.panel];
    const request = ++latest;
    const place = { ...probe.fixed };
    for (const axis of ["x", "y", "spots"]) {
      if (probe[axis]) place[probe[axis].dim] = probe[axis].positions[this.at[axis]];
    }
    this.moveCursor(probe);
    const all = probe.slices.map((number) => slices[number]);
    const shown = all.filter((slice) => !this.switches.some((box) => box.value === slice.name && !box.checked));
    const texts = await Promise.all(shown.map((slice) => textAt(slice, place)));
    if (request !== latest) return;
    const line = (tag, textContent) => Object.assign(document.createElement(tag), { textContent });
    const where = Object.entries(all[0].dims).filter(([dim]) => dim !== "feature").map(([dim, labels]) => labels[place[dim]]);
    const rows = shown.map((slice, n) => line("span", slice.name ? `${slice.name}: ${texts[n]}` : texts[n]));
    const note = all.find((slice) => slice.note)?.note;
    readout.replaceChildren(line("b", where.join(", ")), line("small", note ? ` p ${note}` : ""), ...rows);
  }

  hide() {
    latest++;
    this.cursor.hidden = true;
    readout.replaceChildren();
  }

  switchLines() {
    const rules = this.switches.map((box, n) => (box.checked ? "" : `[id^="series-${n}-"]{display:none}`));
    const [head, body] = this.source.split(",");
    const svg = atob(body).replace(/<\/svg>\s*$/, `<style>${rules.join("")}</style></svg>`);
    this.image.src = `${head},${btoa(svg)}`;
  }

  enlarge(wanted) {
    const enlarged = this.element.classList.toggle("enlarged", wanted);
    const button = this.element.querySelector(".enlarge");
    button.textContent = enlarged ? "Close" : "Enlarge";
    button.setAttribute("aria-pressed", enlarged);
    if (!enlarged) this.element.scrollIntoView({ block: "nearest" });
  }

  // The figure is saved as it stands, without the lines that are switched off.
  async save(format) {
    let file = new Blob([fromBase64(this.image.src.split(",")[1])], { type: "image/svg+xml" });
    if (format === "png") {
      await this.image.decode();
      const canvas = document.createElement("canvas");
      canvas.width = Math.round((this.image.naturalWidth * PNG_DPI) / CSS_DPI);
      canvas.height = Math.round((this.image.naturalHeight * PNG_DPI) / CSS_DPI);
      canvas.getContext("2d").drawImage(this.image, 0, 0, canvas.width, canvas.height);
      file = await new Promise((done) => canvas.toBlob(done));
    }
    const link = document.createElement("a");
    Object.assign(link, { href: URL.createObjectURL(file), download: `${this.element.id}.${format}` }).click();
  }
}

for (const element of document.querySelectorAll("figure:has(.sheet)")) new Figure(element);
document.documentElement.classList.add("with-scripts");
