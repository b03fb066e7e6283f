// Keeps marks and labels from covering one another. All in pixels.

const ROUNDS = 30;
// The part of a nudge that the first round takes back, so that none outlasts its cause.
const HOMING = 0.2;
const GOLDEN_ANGLE = Math.PI * (3 - Math.sqrt(5));
const LABEL = { height: 13, characterWidth: 6.3 };

/**
 * Nudges spots of {x, y, lift, nudge} until their feet are about spacing apart, as the
 * nodes of one site are not, and their heads clear. Starting from the last nudge keeps
 * neighbours from trading places each time that their coordinates drift.
 */
export function spread(spots, spacing) {
  spots.forEach((spot, i) => {
    // A direction of its own parts a new spot from those that it coincides with.
    spot.nudge = spot.nudge?.slice() ?? [Math.cos(i * GOLDEN_ANGLE), Math.sin(i * GOLDEN_ANGLE)];
  });
  const left = (spot) => spot.x + spot.nudge[0];
  const sweep = [...spots];
  for (let round = 0; round < ROUNDS; round++) {
    const kept = 1 - HOMING * (1 - round / ROUNDS);
    for (const spot of spots) spot.nudge = spot.nudge.map((pixels) => kept * pixels);
    sweep.sort((a, b) => left(a) - left(b));
    sweep.forEach((a, i) => {
      for (let j = i + 1; j < sweep.length && left(sweep[j]) - left(a) < spacing; j++) {
        repel(a, sweep[j], 0, spacing);
        repel(a, sweep[j], a.lift - sweep[j].lift, 0.75 * spacing);
      }
    });
  }
}

function repel(a, b, offsetY, spacing) {
  const dx = b.x + b.nudge[0] - a.x - a.nudge[0];
  const dy = b.y + b.nudge[1] - a.y - a.nudge[1] + offsetY;
  const distance = Math.sqrt(dx * dx + dy * dy);
  if (distance >= spacing || distance === 0) return;
  const push = (0.4 * (spacing - distance)) / distance;
  a.nudge[0] -= push * dx;
  a.nudge[1] -= push * dy;
  b.nudge[0] += push * dx;
  b.nudge[1] += push * dy;
}

const overlap = (a, b) => a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;

/**
 * Finds room beside each of wanted, {text, x, y, radius}, in order, clear of the obstacles,
 * {x, y, radius}. Returns those that fit, with the `start`, `baseline` and `anchor` of their text.
 */
export function placeLabels(wanted, obstacles, { width, height }) {
  const taken = obstacles.map(({ x, y, radius }) => ({ x: x - radius, y: y - radius, width: 2 * radius, height: 2 * radius }));
  return wanted.flatMap((label) => {
    const [w, h, gap] = [LABEL.characterWidth * label.text.length, LABEL.height, label.radius + 3];
    const sides = [
      [gap, -h / 2], [-gap - w, -h / 2], [-w / 2, -gap - h], [-w / 2, gap],
      [gap, -h - 3], [gap, 3], [-gap - w, -h - 3], [-gap - w, 3],
    ];
    const box = sides
      .map(([dx, dy]) => ({ x: label.x + dx, y: label.y + dy, width: w, height: h }))
      .find((b) => b.x >= 0 && b.y >= 0 && b.x + w <= width && b.y + h <= height && !taken.some((other) => overlap(b, other)));
    if (!box) return [];
    taken.push(box);
    // The width is a guess, so the text is held by the end that faces its mark.
    const [anchor, offset] = box.x > label.x ? ["start", 0] : box.x + w < label.x ? ["end", w] : ["middle", w / 2];
    return { ...label, anchor, start: box.x + offset, baseline: box.y + h - 3 };
  });
}

/** Returns the convex hull of spots, by Andrew's monotone chain. */
export function hull(spots) {
  const chain = (sorted) => {
    const kept = [];
    for (const c of sorted) {
      while (kept.length > 1) {
        const [a, b] = kept.slice(-2);
        if ((b.x - a.x) * (c.y - a.y) > (b.y - a.y) * (c.x - a.x)) break;
        kept.pop();
      }
      kept.push(c);
    }
    return kept;
  };
  const sorted = spots.toSorted((a, b) => a.x - b.x || a.y - b.y);
  return [...chain(sorted), ...chain(sorted.toReversed()).slice(1)];
}
