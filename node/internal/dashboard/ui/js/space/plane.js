// Projects latency vectors on the plane that shows most of their spread. The plane
// changes only when another is clearly better, and then turns as little as it can,
// so that the map holds still while coordinates drift.

const WORTH_TURNING = 1.03;
const ITERATIONS = 40;

const dot = (a, b) => a.reduce((sum, x, i) => sum + x * (b[i] ?? 0), 0);
const mix = (p, a, q, b) => a.map((x, i) => p * x + q * b[i]);

export class Plane {
  #axes = null;

  /** Adapts to vectors, which all have one length. */
  fit(vectors) {
    const scatter = scatterOf(vectors);
    const shown = (axes) => axes.reduce((sum, axis) => sum + dot(axis, scatter.map((row) => dot(row, axis))), 0);
    const best = principalAxes(scatter);
    if (this.#axes?.[0].length !== scatter.length) this.#axes = best;
    else if (shown(best) > WORTH_TURNING * shown(this.#axes)) this.#axes = turnTowards(best, this.#axes);
  }

  /** Returns a vector's [x, y] in ms. */
  project(vector) {
    return this.#axes.map((axis) => dot(axis, vector));
  }
}

function scatterOf(vectors) {
  const mean = vectors.reduce((sum, vector) => mix(1, sum, 1 / vectors.length, vector), vectors[0].map(() => 0));
  const centred = vectors.map((vector) => mix(1, vector, -1, mean));
  return mean.map((_, i) => mean.map((_, j) => centred.reduce((sum, vector) => sum + vector[i] * vector[j], 0)));
}

/** Finds the two leading eigenvectors by power iteration. */
function principalAxes(scatter) {
  const unit = (vector) => vector.map((x) => x / (Math.hypot(...vector) || 1));
  // Keeping a little of each axis stops it from vanishing where the nodes lie on a line.
  const keep = 1e-6 * (1 + scatter.reduce((trace, row, i) => trace + row[i], 0));
  let axes = [1, 2].map((seed) => scatter.map((_, i) => Math.sin(seed * (i + 1))));
  for (let i = 0; i < ITERATIONS; i++) {
    const [a, b] = axes.map((axis) => unit(mix(1, scatter.map((row) => dot(row, axis)), keep, axis)));
    axes = [a, unit(mix(1, b, -dot(a, b), a))];
  }
  return axes;
}

/** Rotates or mirrors axes within their plane, to lie as near as they can to the old ones. */
function turnTowards([a, b], [oldA, oldB]) {
  if (dot(a, oldA) * dot(b, oldB) < dot(a, oldB) * dot(b, oldA)) b = b.map((x) => -x);
  const angle = Math.atan2(dot(b, oldA) - dot(a, oldB), dot(a, oldA) + dot(b, oldB));
  const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
  return [mix(cos, a, sin, b), mix(-sin, a, cos, b)];
}
