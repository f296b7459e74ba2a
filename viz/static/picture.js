// The panes as one picture that can stand alone, with captions and the legend.
import { h } from "./dom.js";
import { drawDots, legendOf, paletteOf } from "./marks.js";

const PADDING = 16;
const CAPTION_HEIGHT = 56;
const LINE_HEIGHT = 22;

/** Give each of the legend's entries an x and a y, in lines that start at `top`. */
function placedLegend(context, entries, width, top) {
  let x = PADDING;
  let y = top + LINE_HEIGHT / 2;
  return entries.map((entry) => {
    const length = context.measureText(entry.text).width + 36;
    if (x + length > width) {
      x = PADDING;
      y += LINE_HEIGHT;
    }
    const placed = { ...entry, x, y };
    x += length;
    return placed;
  });
}

export function pictureOf(panes, run, frame) {
  const palette = paletteOf(panes[0].element);
  const { fontFamily } = getComputedStyle(panes[0].element);
  const { clientWidth: paneWidth, clientHeight: paneHeight } = panes[0].canvas.element;
  const canvas = h("canvas");
  const context = canvas.getContext("2d");
  const write = (text, x, y, size, colour) => {
    Object.assign(context, { font: `${size} ${fontFamily}`, fillStyle: palette(colour), textBaseline: "middle" });
    context.fillText(text, x, y, paneWidth - 2 * PADDING);
  };

  context.font = `12px ${fontFamily}`;
  const width = paneWidth * panes.length;
  const legend = placedLegend(context, legendOf(run, frame), width, CAPTION_HEIGHT + paneHeight);
  const height = legend.at(-1).y + LINE_HEIGHT;
  const ratio = window.devicePixelRatio;
  Object.assign(canvas, { width: width * ratio, height: height * ratio });
  context.scale(ratio, ratio);
  context.fillStyle = palette("paper");
  context.fillRect(0, 0, width, height);

  panes.forEach((pane, index) => {
    const x = index * paneWidth;
    const { label, privileged } = run.policies[index];
    const policy = privileged.length ? `${label} (privileged)` : label;
    write(`${policy}: ${run.world.caption(run, frame, frame.panes[index])}`, x + PADDING, 22, "600 15px", "ink");
    write(`${run.terms}, ${run.world.clock(run, frame.step).toLowerCase()}`, x + PADDING, 42, "12px", "muted");
    for (const layer of [pane.canvas.below, pane.canvas.above]) {
      context.globalAlpha = layer.style.opacity || 1;
      context.drawImage(layer, x, CAPTION_HEIGHT, paneWidth, paneHeight);
    }
  });
  context.globalAlpha = 1;
  for (const { colour, kind, text, x, y } of legend) {
    const offer = ["paid", "refused"].includes(kind) ? 0.1 : 0;
    const dot = { x: x + 6, y, radius: kind === "small" ? 2.5 : 5, offer };
    drawDots(context, palette, { colour, taken: kind === "paid", faint: kind === "faint" }, [dot]);
    write(text, x + 18, y, "12px", "ink");
  }
  return new Promise((resolve) => canvas.toBlob(resolve, "image/png"));
}
