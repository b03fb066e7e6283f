// Lays out a graph that flows from left to right.

/**
 * Gives each box of {name, height} a column and a y, and returns the size of the whole.
 * Edges are {from, to}, by name.
 */
export function layOut(boxes, edges, gap) {
  const byName = new Map(boxes.map((box) => [box.name, Object.assign(box, { inputs: [], readers: [] })]));
  for (const { from, to } of edges) {
    byName.get(to).inputs.push(byName.get(from));
    byName.get(from).readers.push(byName.get(to));
  }
  // Counting from the sinks puts each box just before its first reader, which keeps
  // edges short. Going depth first keeps the branches of a tree from crossing.
  const sinks = boxes.filter((box) => box.readers.length === 0);
  const depthOf = (box) => (box.depth ??= Math.max(-1, ...box.readers.map(depthOf)) + 1);
  const last = Math.max(...boxes.map(depthOf));
  const floors = new Array(last + 1).fill(0);
  const place = (box) => {
    if (box.column !== undefined) return;
    box.column = last - box.depth;
    box.inputs.forEach(place);
    const middle = box.inputs.reduce((sum, input) => sum + input.y + input.height / 2, 0) / (box.inputs.length || 1);
    box.y = Math.max(floors[box.column], middle - box.height / 2, box.inputs.length ? 0 : floors[box.column + 1] ?? 0);
    floors[box.column] = box.y + box.height + gap;
  };
  sinks.forEach(place);
  return { columns: last + 1, height: Math.max(...floors) - gap };
}
