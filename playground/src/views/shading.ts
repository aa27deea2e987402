// Turning a grid of numbers into colours. They are translucent, to suit either theme.
type Colour = [number, number, number];

const [BLUE, ORANGE]: [Colour, Colour] = [
  [38, 128, 214],
  [240, 130, 20],
];
const CLASSES: Colour[] = [BLUE, ORANGE, [20, 165, 120], [160, 100, 220], [226, 80, 140], [150, 150, 40]];

const colourOf = (kind: number) => CLASSES[kind] ?? BLUE;
export const classColour = (kind: number, alpha = 1) => `rgb(${colourOf(kind).join(" ")} / ${alpha})`;

/** Reads a square grid between its places. Both coordinates run from 0 to 1. */
function between(grid: number[]) {
  const side = Math.round(Math.sqrt(grid.length));
  return (across: number, down: number) => {
    const [x, y] = [across * (side - 1), down * (side - 1)];
    const [right, below, i] = [x % 1, y % 1, Math.floor(y) * side + Math.floor(x)];
    const upper = (grid[i] ?? 0) * (1 - right) + (grid[i + 1] ?? 0) * right;
    const lower = (grid[i + side] ?? 0) * (1 - right) + (grid[i + side + 1] ?? 0) * right;
    return upper * (1 - below) + lower * below;
  };
}

/** Colours each pixel by the grid that leads there; `opacity` is told by how much. A single grid
 * competes with 0. */
export function shade(canvas: HTMLCanvasElement, grids: number[][], opacity: (lead: number) => number) {
  const readers = grids.length === 1 ? [() => 0, ...grids.map(between)] : grids.map(between);
  const { width } = canvas;
  const image = new ImageData(width, width);
  for (let i = 0; i < width * width; i++) {
    let [kind, best, second] = [0, -Infinity, -Infinity];
    for (let k = 0; k < readers.length; k++) {
      const score = readers[k]?.(((i % width) + 0.5) / width, (Math.floor(i / width) + 0.5) / width) ?? 0;
      second = Math.max(second, Math.min(best, score));
      if (score > best) {
        best = score;
        kind = k;
      }
    }
    const colour = colourOf(kind);
    for (let channel = 0; channel < 3; channel++) image.data[4 * i + channel] = colour[channel] ?? 0;
    image.data[4 * i + 3] = 255 * opacity(best - second);
  }
  canvas.getContext("2d")?.putImageData(image, 0, 0);
}
