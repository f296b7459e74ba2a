// The network on two canvases: ties below, redrawn only when the view moves, and users above.
import { clamp, h } from "./dom.js";
import { drawDots, groupColour, paletteOf } from "./marks.js";

const MARGIN = 14;
const LARGEST_SPACING = 26; // pixels between neighbouring dots; a small network gets longer ties, not larger dots
const LINES_PER_STROKE = 16; // browsers are very slow to fill one path that crosses itself often
const MOST_TIES_IN_MOTION = 6_000;
const ARROWS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const PIXELS_PER_ARROW = 40;
const ZOOM_KEYS = { "+": 1.5, "=": 1.5, "-": 1 / 1.5 };

/** Whether an element can be scrolled up or down, or lies in one that can. */
function scrolls(element) {
  if (!element) return false;
  const overflows = element.scrollHeight > element.clientHeight + 1;
  return (overflows && /auto|scroll/.test(getComputedStyle(element).overflowY)) || scrolls(element.parentElement);
}

export class Graph {
  constructor({ key, users, points, ties, labels }) {
    Object.assign(this, { key, users, points, ties, labels });
    this.sizes = new Float32Array(labels.length).fill(0.4);
    const low = [Infinity, Infinity];
    const high = [-Infinity, -Infinity];
    this.points.forEach((value, at) => {
      low[at % 2] = Math.min(low[at % 2], value);
      high[at % 2] = Math.max(high[at % 2], value);
    });
    this.centre = [0, 1].map((axis) => (low[axis] + high[axis]) / 2);
    this.extent = [0, 1].map((axis) => high[axis] - low[axis] + 1.5);
    this.resetCamera();
  }

  /** Panes share the camera, so they move together. */
  resetCamera() {
    this.camera = { x: this.centre[0], y: this.centre[1], zoom: 1 };
  }

  sizeBy(influence) {
    const mean = influence.reduce((sum, each) => sum + each, 0) / influence.length || 1;
    this.sizes = influence.map((each) => Math.min(Math.sqrt(0.05 + (0.115 * each) / mean), 0.85));
  }
}

export class NetworkCanvas {
  /** `on` has moved(), picked(user) and hovered(place, x, y). Each gets null where there is no dot. */
  constructor(graph, on) {
    Object.assign(this, { graph, on, shown: null, tiesTimer: null });
    this.below = h("canvas");
    this.above = h("canvas", { role: "img", tabindex: 0, "aria-label": "The network. Arrow keys move it." });
    this.element = h("div", { class: "abm-canvas" }, this.below, this.above);
    this.resizes = new ResizeObserver(() => this.redraw());
    this.resizes.observe(this.element);
    this.#listen();
  }

  close() {
    this.resizes.disconnect();
    clearTimeout(this.tiesTimer);
  }

  /** `shown` has a run, one of its frames and one of that frame's panes; null draws everyone grey. */
  show(shown) {
    this.shown = shown;
    this.#drawUsers();
  }

  redraw() {
    this.#drawUsers();
    if (this.graph.ties.length / 2 < MOST_TIES_IN_MOTION) return this.#drawTies();
    // Many ties take too long to follow the pointer, so they come back when it rests.
    this.#cleared(this.below);
    clearTimeout(this.tiesTimer);
    this.tiesTimer = setTimeout(() => this.#drawTies(), 150);
  }

  zoomBy(factor, x = this.element.clientWidth / 2, y = this.element.clientHeight / 2) {
    const { camera } = this.graph;
    const before = this.#view();
    camera.zoom = clamp(camera.zoom * factor, 0.5, 200);
    const after = this.#view();
    camera.x += (x - before.left) / before.scale - (x - after.left) / after.scale;
    camera.y += (y - before.top) / before.scale - (y - after.top) / after.scale;
    this.on.moved();
  }

  panBy(dx, dy) {
    const { scale } = this.#view();
    this.graph.camera.x -= dx / scale;
    this.graph.camera.y -= dy / scale;
    this.on.moved();
  }

  /** Move to a user who is drawn, but out of sight. */
  reveal(user) {
    const place = this.graph.users.indexOf(user);
    if (place < 0) return;
    const { x, y, width, height } = this.#view();
    const inside = (at, size) => at > MARGIN && at < size - MARGIN;
    if (!inside(x(place), width) || !inside(y(place), height)) this.panBy(width / 2 - x(place), height / 2 - y(place));
  }

  /** Return the canvas's size, and functions from a user's place to their dot, all in pixels. */
  #view() {
    const { camera, extent, points } = this.graph;
    const { clientWidth: width, clientHeight: height } = this.element;
    const fit = Math.max(Math.min((width - 2 * MARGIN) / extent[0], (height - 2 * MARGIN) / extent[1]), 0.01);
    const scale = fit * camera.zoom;
    const left = width / 2 - camera.x * scale;
    const top = height / 2 - camera.y * scale;
    const x = (place) => left + points[2 * place] * scale;
    const y = (place) => top + points[2 * place + 1] * scale;
    const spacing = Math.min(scale, 7 + 0.45 * scale, LARGEST_SPACING);
    const radius = (place, least = 0.55) => Math.max(this.graph.sizes[place] * spacing, least);
    return { width, height, scale, left, top, x, y, radius };
  }

  #cleared(canvas) {
    const ratio = window.devicePixelRatio;
    const width = Math.round(this.element.clientWidth * ratio);
    const height = Math.round(this.element.clientHeight * ratio);
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    const context = canvas.getContext("2d");
    context.reset();
    context.scale(ratio, ratio);
    return context;
  }

  #stroke(context, view, ends) {
    for (let first = 0; first < ends.length; first += 2 * LINES_PER_STROKE) {
      context.beginPath();
      for (let at = first; at < Math.min(first + 2 * LINES_PER_STROKE, ends.length); at += 2) {
        context.moveTo(view.x(ends[at]), view.y(ends[at]));
        context.lineTo(view.x(ends[at + 1]), view.y(ends[at + 1]));
      }
      context.stroke();
    }
  }

  #drawTies() {
    const { ties, camera } = this.graph;
    const context = this.#cleared(this.below);
    context.strokeStyle = paletteOf(this.element)("tie");
    context.lineWidth = 1 / window.devicePixelRatio;
    this.#stroke(context, this.#view(), ties);
    this.below.style.opacity = clamp(18 * Math.sqrt(camera.zoom / ties.length), 0.06, 0.6);
  }

  #drawUsers() {
    const context = this.#cleared(this.above);
    const view = this.#view();
    const palette = paletteOf(this.element);
    const everyone = this.graph.labels.keys();
    this.#drawSome(context, view, palette, everyone, () => this.#drawCascade(context, view, palette));
    if (this.shown?.pane.inspected?.drawn) this.#drawInspected(context, view, palette);
  }

  /** Fade everyone, then draw the inspected user and their influencers again. */
  #drawInspected(context, view, palette) {
    Object.assign(context, { globalCompositeOperation: "destination-out", globalAlpha: 0.72 });
    context.fillRect(0, 0, view.width, view.height);
    context.globalCompositeOperation = "source-over";
    const { run, frame, pane } = this.shown;
    const place = this.graph.users.indexOf(frame.user);
    const { influencers } = pane.inspected;
    context.globalAlpha = 0.85;
    influencers.places.forEach((influencer, at) => {
      if (influencer < 0) return;
      const state = influencers.states[at];
      context.strokeStyle = palette(state < 0 ? "tie" : run.world.colour(state));
      context.lineWidth = 1 + 6 * clamp(influencers.weights?.[at] ?? 0, 0, 1);
      this.#stroke(context, view, [influencer, place]);
    });
    context.globalAlpha = 1;
    const larger = { ...view, radius: (each) => view.radius(each, 3.5) };
    const drawn = [...influencers.places, place].filter((each) => each >= 0);
    this.#drawSome(context, larger, palette, drawn);
    context.strokeStyle = palette("accent");
    context.lineWidth = 2;
    context.beginPath();
    context.arc(view.x(place), view.y(place), larger.radius(place) + 6, 0, 2 * Math.PI);
    context.stroke();
  }

  /** Draw users, with adopters on top; `between` draws what lies over the others but under them. */
  #drawSome(context, view, palette, places, between) {
    const { run, frame, pane } = this.shown ?? {};
    const batches = new Map(); // of dots that look alike
    for (const place of places) {
      const x = view.x(place);
      const y = view.y(place);
      if (x < -40 || y < -40 || x > view.width + 40 || y > view.height + 40) continue;
      const state = pane?.states[place] ?? -1;
      const group = frame?.groups?.codes[place];
      const key = state + 0x10000 * (group ?? 0);
      if (!batches.has(key)) batches.set(key, { state, ...this.#lookOf(state, group), dots: [] });
      const { size, dots } = batches.get(key);
      dots.push({ x, y, radius: size * view.radius(place), offer: pane && pane.offers[place] / run.largest_offer });
    }
    const ordered = [...batches.values()].sort((one, other) => other.state - one.state);
    const draw = (batch) => drawDots(context, palette, batch, batch.dots);
    ordered.filter(({ adopted }) => !adopted).forEach(draw);
    between?.();
    ordered.filter(({ adopted }) => adopted).forEach(draw);
  }

  #lookOf(state, group) {
    if (!this.shown) return { colour: "idle", size: 1 };
    const { run, frame } = this.shown;
    const adopted = run.world.adopted(state);
    const look = { adopted, taken: adopted || frame.unanswered, size: run.world.present(state) ? 1 : 0.4 };
    if (group === undefined) return { ...look, colour: run.world.colour(state) };
    return { ...look, colour: groupColour(group), faint: !adopted };
  }

  #drawCascade(context, view, palette) {
    const { states, lines = [] } = this.shown?.pane ?? {};
    context.save();
    context.globalAlpha = clamp(14 / Math.sqrt(lines.length), 0.2, 0.6);
    for (let at = 0; at < lines.length && states[lines[at + 1]] >= 0; at += 2) {
      context.strokeStyle = palette(this.shown.run.world.colour(states[lines[at + 1]]));
      this.#stroke(context, view, lines.subarray(at, at + 2));
    }
    context.restore();
  }

  #placeAt({ offsetX, offsetY }) {
    const view = this.#view();
    let nearest = null;
    let least = 8; // pixels by which a pointer may miss a dot
    for (const place of this.graph.labels.keys()) {
      const gap = Math.hypot(view.x(place) - offsetX, view.y(place) - offsetY) - view.radius(place);
      if (gap < least) {
        nearest = place;
        least = gap;
      }
    }
    return nearest;
  }

  #listen() {
    const pointers = new Map();
    let travelled = 0;
    const apart = ([one, other]) => Math.hypot(one.clientX - other.clientX, one.clientY - other.clientY);
    const handlers = {
      pointerdown: (event) => {
        this.above.setPointerCapture(event.pointerId);
        pointers.set(event.pointerId, event);
        travelled = 0;
      },
      pointermove: (event) => {
        const last = pointers.get(event.pointerId);
        if (!last) {
          const place = this.#placeAt(event);
          this.above.style.cursor = place === null ? "" : "pointer";
          return this.on.hovered(place, event.offsetX, event.offsetY);
        }
        const before = [...pointers.values()];
        pointers.set(event.pointerId, event);
        const dx = event.clientX - last.clientX;
        const dy = event.clientY - last.clientY;
        travelled += Math.hypot(dx, dy);
        this.on.hovered(null);
        this.panBy(dx / pointers.size, dy / pointers.size);
        if (pointers.size === 2) this.zoomBy(apart([...pointers.values()]) / (apart(before) || 1));
      },
      pointerup: (event) => {
        if (!pointers.delete(event.pointerId) || travelled >= 5) return;
        this.on.picked(this.graph.users[this.#placeAt(event)] ?? null);
      },
      pointercancel: (event) => pointers.delete(event.pointerId),
      pointerleave: () => this.on.hovered(null),
      keydown: (event) => {
        if (event.ctrlKey || event.metaKey || event.altKey) return;
        if (event.key in ARROWS) this.panBy(...ARROWS[event.key].map((way) => way * PIXELS_PER_ARROW));
        else if (event.key in ZOOM_KEYS) this.zoomBy(ZOOM_KEYS[event.key]);
        else return;
        event.preventDefault();
      },
      wheel: (event) => {
        // On a page that scrolls, the wheel is the page's until the picture is clicked.
        if (scrolls(this.element) && !event.ctrlKey && !this.above.matches(":focus")) return;
        event.preventDefault();
        this.zoomBy(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), event.offsetX, event.offsetY);
      },
    };
    for (const [name, handler] of Object.entries(handlers))
      this.above.addEventListener(name, handler, { passive: false });
  }
}
