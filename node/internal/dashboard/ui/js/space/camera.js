// Maps the plane, in ms, to pixels. It looks from the side, to leave room for height.

const SHEAR = 0.3;
const SQUASH = 0.72;
const MARGIN = { side: 64, top: 76, bottom: 30 };
// Nodes in one room would otherwise be magnified until their jitter filled the map.
const MIN_SPAN_MS = 10;
const SCALE_LIMITS = [0.001, 2000];
// The view follows the nodes only once they have outgrown it, or shrunk well within it.
const SLACK = { pixels: 20, scale: 1.2 };

const tilt = ([x, y]) => [x + SHEAR * y, -SQUASH * y];

export class Camera {
  width = 0;
  height = 0;
  scale = 0; // pixels to a ms
  steered = false; // by the user, so it no longer follows the nodes
  #origin = [0, 0];

  toScreen(point) {
    return tilt(point).map((ms, axis) => this.#origin[axis] + this.scale * ms);
  }

  toPlane([x, y]) {
    const depth = (this.#origin[1] - y) / this.scale / SQUASH;
    return [(x - this.#origin[0]) / this.scale - SHEAR * depth, depth];
  }

  /** Keeps points in view, unless the user has taken over. */
  follow(points, width, height) {
    const resized = width !== this.width || height !== this.height;
    Object.assign(this, { width, height });
    if (this.steered) return;
    const outside = points
      .map((point) => this.toScreen(point))
      .some(([x, y]) => Math.abs(x - width / 2) > width / 2 - MARGIN.side + SLACK.pixels ||
        y < MARGIN.top - SLACK.pixels || y > height - MARGIN.bottom + SLACK.pixels);
    if (resized || outside || this.#framing(points).scale > SLACK.scale * this.scale) this.frame(points);
  }

  frame(points) {
    const { scale, middle } = this.#framing(points);
    this.scale = scale;
    this.#origin = [this.width / 2 - scale * middle[0], (this.height + MARGIN.top - MARGIN.bottom) / 2 - scale * middle[1]];
  }

  #framing(points) {
    const tilted = points.map(tilt);
    const room = [this.width - 2 * MARGIN.side, this.height - MARGIN.top - MARGIN.bottom];
    const ranges = room.map((_, axis) => [Math.min, Math.max].map((extreme) => extreme(...tilted.map((point) => point[axis]))));
    const scales = ranges.map(([low, high], axis) => Math.max(1, room[axis]) / Math.max(MIN_SPAN_MS, high - low));
    return { scale: Math.min(...scales), middle: ranges.map(([low, high]) => (low + high) / 2) };
  }

  pan(dx, dy) {
    this.steered = true;
    this.#origin = [this.#origin[0] + dx, this.#origin[1] + dy];
  }

  zoom(factor, around) {
    if (!this.scale || !around) return;
    const scale = Math.max(SCALE_LIMITS[0], Math.min(SCALE_LIMITS[1], this.scale * factor));
    this.#origin = this.#origin.map((pixels, axis) => around[axis] + ((pixels - around[axis]) * scale) / this.scale);
    this.scale = scale;
    this.steered = true;
  }
}
