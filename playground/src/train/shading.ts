// Turning a grid of numbers into colours. They are translucent, to suit either theme.
type Colour = [number, number, number];

const [BLUE, ORANGE]: [Colour, Colour] = [
  [38, 128, 214],
  [240, 130, 20],
];
const CLASSES: Colour[] = [
  BLUE,
  ORANGE,
  [20, 165, 120],
  [160, 100, 220],
  [226, 80, 140],
  [150, 150, 40],
  [30, 185, 210],
  [165, 105, 70],
  [130, 135, 145],
  [220, 50, 45],
];

const colourOf = (kind: number) => CLASSES[kind] ?? BLUE;
export const classColour = (kind: number, alpha = 1) => `rgb(${colourOf(kind).join(" ")} / ${alpha})`;

/** A square grid at another size, by linear interpolation. */
function resized(grid: number[], width: number) {
  const side = Math.round(Math.sqrt(grid.length));
  const pixels = new Float32Array(width * width);
  for (let row = 0; row < width; row++) {
    const y = ((row + 0.5) * (side - 1)) / width;
    const below = y - Math.floor(y);
    for (let column = 0; column < width; column++) {
      const x = ((column + 0.5) * (side - 1)) / width;
      const right = x - Math.floor(x);
      const i = Math.floor(y) * side + Math.floor(x);
      const upper = (grid[i] ?? 0) * (1 - right) + (grid[i + 1] ?? 0) * right;
      const lower = (grid[i + side] ?? 0) * (1 - right) + (grid[i + side + 1] ?? 0) * right;
      pixels[row * width + column] = upper * (1 - below) + lower * below;
    }
  }
  return pixels;
}

/** Colours each pixel by the grid that leads there; `opacity` is told by how much. A single grid
 * competes with 0. Where there is a tie or NaN, nothing is painted. */
export function shade(canvas: HTMLCanvasElement, grids: number[][], opacity: (lead: number) => number) {
  const { width } = canvas;
  const layers = grids.map((grid) => resized(grid, width));
  if (layers.length === 1) layers.unshift(new Float32Array(width * width));
  const image = new ImageData(width, width);
  const { data } = image;
  for (let i = 0; i < width * width; i++) {
    let kind = 0;
    let best = -Infinity;
    let second = -Infinity;
    for (let k = 0; k < layers.length; k++) {
      const score = layers[k]?.[i] ?? 0;
      if (score > best) {
        second = best;
        best = score;
        kind = k;
      } else if (score > second) second = score;
    }
    if (best === second || second === -Infinity) continue;
    const colour = colourOf(kind);
    data[4 * i] = colour[0];
    data[4 * i + 1] = colour[1];
    data[4 * i + 2] = colour[2];
    data[4 * i + 3] = 255 * opacity(best - second);
  }
  canvas.getContext("2d")?.putImageData(image, 0, 0);
}
