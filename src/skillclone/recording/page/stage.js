// Paints what the server sends. Shapes glide to each new step, so that slow plants move smoothly.

const COLOURS = {
  scenery: "#1b2f48",
  structure: "#47617f",
  goal: "#3ddc97",
  machine: "#e8eef6",
  load: "#ffb238",
  ghost: "#8fb8ff",
};
const MOVING = ["machine", "load"];

export class Stage {
  constructor(canvas) {
    this.canvas = canvas;
    this.pen = canvas.getContext("2d");
    this.from = this.to = {};
    new ResizeObserver(() => (this.settled = false)).observe(canvas);
  }

  // Arrive at `scene` in `seconds`.
  async show({ look, ghost }, seconds) {
    const [frame, ghostFrame] = await Promise.all([look.frame, ghost?.frame].map(decode));
    this.canvas.classList.toggle("blank", !look.picture && !frame);
    const now = performance.now();
    this.from = this.at(now);
    this.to = { picture: look.picture, ghost: ghost?.picture };
    Object.assign(this, { frame, ghostFrame, since: now, lasting: 1000 * seconds, settled: false });
  }

  at(now) {
    const share = this.lasting ? (now - this.since) / this.lasting : 1;
    return share < 1 ? between(this.from, this.to, share) : this.to;
  }

  paint() {
    if (this.settled) return;
    const { canvas, pen } = this;
    const shown = this.at(performance.now());
    this.settled = shown === this.to;
    for (const [side, length] of [["width", canvas.clientWidth], ["height", canvas.clientHeight]]) {
      const pixels = Math.round(length * devicePixelRatio);
      if (canvas[side] !== pixels) canvas[side] = pixels;
    }
    pen.reset();
    if (shown.picture) this.paintPicture(shown);
    else if (this.frame) this.paintFrames();
  }

  paintPicture({ picture, ghost }) {
    const [xs, ys] = [0, 1].map((axis) => picture.framed.map((point) => point[axis]));
    const scale = this.frameView(Math.min(...xs), Math.max(...xs), Math.min(...ys), Math.max(...ys));
    const moves = (shape) => MOVING.includes(shape.tone);
    const trace = (shape, colour) => paintShape(this.pen, shape, colour, 1 / scale);
    for (const shape of picture.shapes) if (!moves(shape)) trace(shape, COLOURS[shape.tone]);
    this.pen.globalAlpha = 0.4;
    for (const shape of ghost?.shapes.filter(moves) ?? []) trace(shape, COLOURS.ghost);
    this.pen.globalAlpha = 1;
    for (const shape of picture.shapes.filter(moves)) trace(shape, COLOURS[shape.tone]);
  }

  paintFrames() {
    const { width, height } = this.frame;
    this.frameView(0, width, -height, 0);
    this.pen.scale(1, -1);
    this.pen.drawImage(this.frame, 0, 0);
    this.pen.globalAlpha = 0.25;
    if (this.ghostFrame) this.pen.drawImage(this.ghostFrame, 0, 0);
  }

  // Centre the box on the canvas, with y upwards. Returns the pixels to a unit.
  frameView(left, right, bottom, top) {
    const { width, height } = this.canvas;
    const scale = Math.min(width / (right - left), height / (top - bottom));
    const [x, y] = [(left + right) / 2, (bottom + top) / 2];
    this.pen.setTransform(scale, 0, 0, -scale, width / 2 - scale * x, height / 2 + scale * y);
    return scale;
  }
}

function paintShape(pen, { kind, tone, points, size }, colour, pixel) {
  pen.beginPath();
  if (kind === "disc") pen.arc(...points[0], Math.abs(size), 0, 2 * Math.PI);
  else for (const point of points) pen.lineTo(...point);
  if (kind === "polygon") pen.closePath();
  pen.lineCap = pen.lineJoin = "round";
  pen.lineWidth = kind === "line" ? Math.max(size, pixel) : 1.5 * devicePixelRatio * pixel;
  pen.strokeStyle = colour;
  pen.fillStyle = tone === "goal" ? `${colour}30` : colour;
  if (kind !== "line") pen.fill();
  if (kind === "line" || tone === "goal") pen.stroke();
}

// `to`, with each number `share` of the way from its counterpart in `from`.
function between(from, to, share) {
  if (typeof to === "number" && typeof from === "number") return from + share * (to - from);
  if (!from || !to || typeof to !== "object") return to;
  if (Array.isArray(to)) return to.map((part, index) => between(from[index], part, share));
  const parts = Object.entries(to).map(([key, part]) => [key, between(from[key], part, share)]);
  return Object.fromEntries(parts);
}

async function decode(source) {
  if (!source) return null;
  const image = new Image();
  image.src = source;
  await image.decode();
  return image;
}
