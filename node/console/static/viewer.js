// Zoom, pan, window and level. Lengths are millimetres from the top of the chest wall, and the
// two sides of a view move as mirror images.

import { request } from "./console.js";

const MARGIN = 1.06;
const MOST_PX_PER_MM = 120;
const SCALE_BARS_MM = [50, 20, 10, 5, 2, 1];

/** Grey values, and a canvas that shows them through the window. */
class Layer {
  constructor(values, columns, pixelMm) {
    Object.assign(this, { values, columns, pixelMm, rows: values.length / columns });
    this.canvas = new OffscreenCanvas(columns, this.rows);
  }

  through({ level, width }) {
    if (this.shown !== `${level} ${width}`) {
      this.shown = `${level} ${width}`;
      const top = 2 ** (8 * this.values.BYTES_PER_ELEMENT) - 1;
      const greys = Uint8ClampedArray.from({ length: top + 1 }, (_, n) => 255 * ((n / top - level) / width + 0.5));
      const table = Uint32Array.from(greys, (grey) => 0xff000000 | (grey * 0x010101));
      const image = new ImageData(this.columns, this.rows);
      const pixels = new Uint32Array(image.data.buffer);
      for (let n = 0; n < pixels.length; n++) pixels[n] = table[this.values[n]];
      this.canvas.getContext("2d").putImageData(image, 0, 0);
    }
    return this.canvas;
  }
}

class Pane {
  constructor(element, pair) {
    const numbers = (name) => element.dataset[name].split(" ").map(Number);
    Object.assign(this, { element, pair, size: numbers("size"), breast: numbers("breast") });
    this.isRight = element.classList.contains("right");
    [this.canvas, this.svg, this.scale] = ["canvas", "svg", ".scale"].map((x) => element.querySelector(x));
    this.loadPreview();
  }

  async loadPreview() {
    const bitmap = await createImageBitmap(await (await request(`${this.element.dataset.url}/preview.png`)).blob());
    const context = new OffscreenCanvas(bitmap.width, bitmap.height).getContext("2d");
    context.drawImage(bitmap, 0, 0);
    const { data } = context.getImageData(0, 0, bitmap.width, bitmap.height);
    const values = new Uint8Array(data.length / 4).map((_, n) => data[4 * n]);
    this.preview = new Layer(values, bitmap.width, this.size[0] / bitmap.width);
    this.pair.redraw();
  }

  loadFull() {
    return (this.loading ??= request(`${this.element.dataset.url}/pixels`).then(async (response) => {
      const [columns, pixelMm] = ["X-Columns", "X-Pixel-Mm"].map((name) => Number(response.headers.get(name)));
      this.full = new Layer(new Uint16Array(await response.arrayBuffer()), columns, pixelMm);
      this.pair.redraw();
    }));
  }

  draw({ depth, top, pxPerMm }, greyWindow) {
    const { width, height } = this.element.getBoundingClientRect();
    const left = this.isRight ? -depth - width / pxPerMm : depth;
    this.svg.setAttribute("viewBox", `${left} ${top} ${width / pxPerMm} ${height / pxPerMm}`);
    this.svg.style.setProperty("--mm-per-px", 1 / pxPerMm);
    const barMm = SCALE_BARS_MM.find((mm) => mm * pxPerMm < 130) ?? 1;
    Object.assign(this.scale, { textContent: `${barMm} mm` }).style.width = `${barMm * pxPerMm}px`;
    if (!this.preview) return;

    const zoom = pxPerMm * devicePixelRatio;
    const needsFull = zoom * this.preview.pixelMm > 1 || greyWindow.width < 0.5;
    if (needsFull) this.loadFull();
    const layer = (needsFull && this.full) || this.preview;
    this.element.dataset.shows = layer === this.full ? "full" : "preview";
    Object.assign(this.canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    const context = this.canvas.getContext("2d");
    const [wide, high] = [layer.columns * layer.pixelMm, layer.rows * layer.pixelMm];
    context.imageSmoothingQuality = "high";
    context.setTransform(zoom, 0, 0, zoom, -left * zoom, -top * zoom);
    context.drawImage(layer.through(greyWindow), this.isRight ? -wide : 0, 0, wide, high);
  }

  /** Where a pointer is, in the image's own pixels. */
  inSource({ clientX, clientY }) {
    return new DOMPoint(clientX, clientY).matrixTransform(this.svg.querySelector(".source").getScreenCTM().inverse());
  }
}

class Pair {
  constructor(element, viewer) {
    Object.assign(this, { element, viewer });
    this.panes = [...element.querySelectorAll(".pane[data-url]")].map((each) => new Pane(each, this));
    for (const pane of this.panes) {
      pane.element.addEventListener("pointerdown", (event) => this.drag(pane, event));
      pane.element.addEventListener("wheel", (event) => {
        event.preventDefault();
        this.zoom(this.sight.pxPerMm * Math.exp(-Math.sign(event.deltaY) * Math.min(Math.abs(event.deltaY), 100) / 400), pane, event);
      });
    }
    element.addEventListener("contextmenu", (event) => event.preventDefault());
    element.addEventListener("dblclick", () => viewer.reset());
  }

  get box() {
    return this.element.firstElementChild.getBoundingClientRect();
  }

  get extent() {
    const [depths, tops, bottoms] = [0, 1, 2].map((n) => this.panes.map((pane) => pane.breast[n]));
    return { depth: Math.max(...depths), top: Math.min(...tops), bottom: Math.max(...bottoms) };
  }

  get fittingPxPerMm() {
    const { depth, top, bottom } = this.extent;
    return Math.min(this.box.width / depth, this.box.height / (bottom - top)) / MARGIN;
  }

  fit(pxPerMm) {
    const { top, bottom } = this.extent;
    this.sight = { depth: 0, top: (top + bottom - this.box.height / pxPerMm) / 2, pxPerMm };
    this.redraw();
  }

  /** Keep the place under the pointer, or else the middle, where it is. */
  zoom(wanted, pane, pointer) {
    const pxPerMm = Math.min(Math.max(wanted, this.fittingPxPerMm / 2), MOST_PX_PER_MM);
    const box = (pane?.element ?? this.element.firstElementChild).getBoundingClientRect();
    const fromWall = pointer ? (pane.isRight ? box.right - pointer.clientX : pointer.clientX - box.left) : box.width / 2;
    const fromTop = pointer ? pointer.clientY - box.top : box.height / 2;
    const change = 1 / this.sight.pxPerMm - 1 / pxPerMm;
    this.sight = { depth: this.sight.depth + fromWall * change, top: this.sight.top + fromTop * change, pxPerMm };
    this.redraw();
  }

  drag(pane, start) {
    if (this.viewer.onDraw && start.button === 0) return this.viewer.onDraw(pane, start);
    const isWindowing = start.button === 2 || this.viewer.tool === "window";
    const [sight, grey] = [this.sight, this.viewer.greyWindow];
    follow(({ clientX, clientY }) => {
      const [right, down] = [clientX - start.clientX, clientY - start.clientY];
      if (isWindowing) {
        const width = Math.min(Math.max(grey.width * Math.exp(right / 300), 0.01), 2);
        this.viewer.greyWindow = { width, level: grey.level + down / 600 };
        return this.viewer.shown.forEach((pair) => pair.redraw());
      }
      const outwards = pane.isRight ? -right : right;
      this.sight = { ...sight, depth: sight.depth - outwards / sight.pxPerMm, top: sight.top - down / sight.pxPerMm };
      this.redraw();
    });
  }

  redraw() {
    this.frame ??= requestAnimationFrame(() => {
      this.frame = undefined;
      if (this.sight && !this.element.hidden) this.panes.forEach((pane) => pane.draw(this.sight, this.viewer.greyWindow));
    });
  }
}

/** Report the pointer until its button is let go. */
export function follow(onMove, onEnd = () => {}) {
  const drag = new AbortController();
  addEventListener("pointermove", onMove, { signal: drag.signal });
  addEventListener("pointercancel", () => drag.abort(), { signal: drag.signal });
  addEventListener("pointerup", (event) => (drag.abort(), onEnd(event)), { signal: drag.signal });
}

export class Viewer {
  greyWindow = { level: 0.5, width: 1 };
  tool = "pan";
  onDraw = null;

  constructor(element) {
    this.pairs = [...element.querySelectorAll(".pair")].map((each) => new Pair(each, this));
    new ResizeObserver(() => this.fit()).observe(element);
  }

  get shown() {
    return this.pairs.filter((pair) => !pair.element.hidden && pair.panes.length);
  }

  show(indices) {
    this.pairs.forEach((pair, index) => (pair.element.hidden = !indices.includes(index)));
    this.fit();
  }

  /** All views share one scale, so that sizes can be compared. */
  fit() {
    const pxPerMm = Math.min(...this.shown.map((pair) => pair.fittingPxPerMm));
    this.shown.forEach((pair) => pair.fit(pxPerMm));
  }

  reset() {
    this.greyWindow = { level: 0.5, width: 1 };
    this.fit();
  }

  async pixelForPixel() {
    for (const pair of this.shown) {
      await pair.panes[0].loadFull();
      pair.zoom(1 / pair.panes[0].full.pixelMm / devicePixelRatio);
    }
  }
}
