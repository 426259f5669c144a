// Valleys and squares, as in palmaug/roi/geometry.py. Valleys are [x, y, x, y]: left, then right, with the fingers up.
// A correction holds them as { points, ordered }; unless they are `ordered`, the build picks the palm's side itself.
// A square is its four corners, clockwise from the ROI's top left. Pixel centres have whole coordinates.

const CLEARLY = 1.15; // the ratio by which the palm's side of the valleys must be the smoother

const flipped = ([x0, y0, x1, y1]) => [x1, y1, x0, y0];

function squareBelow([x0, y0, x1, y1], { offset, side } = page.roi) {
  const [dx, dy] = [x1 - x0, y1 - y0];
  const [x, y] = [(x0 + x1 - side * dx) / 2 - offset * dy, (y0 + y1 - side * dy) / 2 + offset * dx];
  const corner = (across, down) => [x + side * (across * dx - down * dy), y + side * (across * dy + down * dx)];
  return [corner(0, 0), corner(1, 0), corner(1, 1), corner(0, 1)];
}

/** The valleys that the next build would use, if they are known. */
function valleysOf(photo) {
  return "valleys" in editOf(photo) ? editOf(photo).valleys?.points : photo.valleys;
}

/** The square that the next build would cut, if it is known. The finder's may be any quadrilateral. */
function squareOf(photo) {
  const { valleys } = editOf(photo);
  return valleys === undefined ? photo.square : valleys && squareBelow(valleys.points);
}

/** The finder may place a valley outside the photo, but a labels file may not. */
function movedInside(valleys, { width, height }) {
  return valleys.map((value, at) => Math.min(Math.max(value, 0), (at % 2 ? height : width) - 1));
}

function outsideFault([x, y], { width, height }) {
  return x < 0 || y < 0 || x >= width || y >= height ? "That point lies outside the photo." : null;
}

/** Why a build would refuse these valleys, if it would. */
function valleyFault([x0, y0, x1, y1], picture) {
  const distance = Math.hypot(x1 - x0, y1 - y0);
  const shorter = Math.min(picture.width, picture.height);
  const outside = outsideFault([x0, y0], picture) ?? outsideFault([x1, y1], picture);
  if (outside) return outside;
  if (distance < Math.max(page.minValleys.pixels, page.minValleys.share * shorter)) {
    return "Those points are too close: two fingers must fit between them.";
  }
  return distance > shorter ? "Those points are too far apart: the palm would not fit in the photo." : null;
}

/**
 * Two clicks, as a correction. The palm's side lies in the photo; failing that it is smoother, or where the finder
 * saw the palm. If nothing tells, the more central side is shown and the choice is left to the build.
 */
function oriented(valleys, picture, foundSquare) {
  const orders = [valleys, flipped(valleys)];
  const centres = orders.map((order) => squareBelow(order, { offset: 0.8, side: 0 })[0]);
  const choose = (second, ordered = true) => ({ points: orders[second ? 1 : 0], ordered });
  const secondIsNearer = (x, y) =>
    Math.hypot(centres[1][0] - x, centres[1][1] - y) < Math.hypot(centres[0][0] - x, centres[0][1] - y);

  const inside = centres.map((centre) => !outsideFault(centre, picture));
  if (inside[0] !== inside[1]) return choose(inside[1]);
  const rough = orders.map((order) => (picture.readable ? roughness(picture, order) : 0));
  if (Math.max(...rough) > CLEARLY * Math.min(...rough)) return choose(rough[1] < rough[0]);
  if (!foundSquare) return choose(secondIsNearer(picture.width / 2, picture.height / 2), false);
  const [[left, top], , [right, bottom]] = foundSquare;
  return choose(secondIsNearer((left + right) / 2, (top + bottom) / 2));
}

/** How much the brightness varies along a band just below the valleys: little on the palm, much across fingers. */
function roughness(picture, valleys) {
  const [side, depth, step] = [32, 10, 2]; // samples
  const canvas = Object.assign(document.createElement("canvas"), { width: side, height: side });
  drawSquare(canvas, picture, squareBelow(valleys, { offset: 0.05, side: 1.4 }));
  const pixels = canvas.getContext("2d").getImageData(0, 0, side, depth).data;
  const columns = new Array(side).fill(side); // not 0, since the next step takes logarithms
  for (let at = 0; at < side * depth; at++) columns[at % side] += pixels[4 * at];
  return Math.hypot(...columns.slice(step).map((sum, column) => Math.log(sum / columns[column])));
}

/** Fills a square canvas with this square of a picture, under the canvas's own transform. */
function drawSquare(canvas, picture, [[x, y], [rightX, rightY], , [downX, downY]]) {
  const context = canvas.getContext("2d");
  const toPhoto = new DOMMatrix([rightX - x, rightY - y, downX - x, downY - y, x, y]).scale(1 / canvas.width);
  context.setTransform(context.getTransform().multiply(toPhoto.inverse()));
  drawPicture(context, picture);
}

function drawPicture(context, { image, width, height }) {
  context.imageSmoothingQuality = "high";
  context.drawImage(image, -0.5, -0.5, width, height);
}
