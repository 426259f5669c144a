// Loading photos, and showing photos and crops.
// A picture is { image, width, height, readable }: the size is the photo's own, and browsers let no script read the
// pixels of a linked file.

const CROP_PIXELS = 256;
const CARD_PIXELS = { width: 500, height: 375 };
const COLOURS = { found: "#3ddc84", edited: "#4da3ff", fingers: "#ff5a4d" };

const chosenFiles = []; // all that lie in the folders that the user chose
const sheetAddresses = new Map();
const findingOf = new Map(page.findings.flatMap((finding) => finding.paths.map((path) => [path, finding])));

/** Names and messages only ever enter the page through here, as text. */
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

/** The embedded copy if there is one, or with `sharp` the file itself. Null if neither can be shown. */
async function loadPicture(photo, sharp = false) {
  const { preview, file } = photo;
  if (preview && !sharp) {
    const image = await loadImage(`data:image/jpeg;base64,${preview.jpeg}`);
    return { image, width: preview.width, height: preview.height, readable: true };
  }
  if (!file) return null;
  // Only a chosen file can be checked. So no other is taken from beside a moved page, where it may be a stranger's.
  const chosen = await chosenFile(photo);
  const link = `${fromDisk ? MAKER.src.url : MAKER.src.link}/${file.link}`;
  const image = await loadImage(chosen ? URL.createObjectURL(chosen) : link);
  const fits = image.naturalWidth === file.width && image.naturalHeight === file.height;
  return fits ? { image, width: file.width, height: file.height, readable: Boolean(chosen) } : null;
}

function loadImage(src) {
  const image = element("img", { src });
  return new Promise((done) => (image.onload = image.onerror = () => done(image)));
}

/** The chosen files of this photo's name, at any depth: first those whose folders are named most like its own. */
function namesakes(photo) {
  const own = photo.path.normalize().split("/").reverse();
  const likeness = (file) => {
    const names = file.webkitRelativePath.normalize().split("/").reverse();
    return own.filter((name, depth) => name === names[depth]).length;
  };
  const found = chosenFiles.filter((file) => file.name.normalize() === own[0]);
  return found.sort((one, other) => likeness(other) - likeness(one));
}

/** The chosen file that has this photo's very bytes, if any. */
async function chosenFile(photo) {
  for (const file of namesakes(photo).filter(({ size }) => size === photo.file.bytes)) {
    const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", await file.arrayBuffer()));
    const hex = Array.from(digest, (byte) => byte.toString(16).padStart(2, "0")).join("");
    if (hex.startsWith(photo.digest)) return file;
  }
  return null;
}

/** From the photo's pixels to the canvas's, so that all of the photo shows. */
function fitted(canvas, { width, height }) {
  const scale = Math.min(canvas.width / width, canvas.height / height);
  return new DOMMatrix()
    .translate(canvas.width / 2, canvas.height / 2)
    .scale(scale)
    .translate(0.5 - width / 2, 0.5 - height / 2);
}

/** The photo with some points and a square, whose red edge should face the fingers. */
function drawPhoto(canvas, picture, view, { points = [], square }, colour, lineWidth) {
  const context = canvas.getContext("2d");
  context.resetTransform();
  context.clearRect(0, 0, canvas.width, canvas.height);
  context.setTransform(view);
  drawPicture(context, picture);
  context.lineWidth = lineWidth / view.a;
  const stroke = (style, trace) => {
    context.strokeStyle = style;
    context.beginPath();
    trace();
    context.stroke();
  };
  if (square) {
    const [a, b, c, d] = square;
    stroke(colour, () => [b, c, d, a].forEach((corner) => context.lineTo(...corner)));
    stroke(COLOURS.fingers, () => [a, b].forEach((corner) => context.lineTo(...corner)));
  }
  for (let at = 0; at < points.length; at += 2) {
    for (const radius of [0.3, 3.5]) {
      stroke(colour, () => context.arc(points[at], points[at + 1], radius * context.lineWidth, 0, 2 * Math.PI));
    }
  }
}

/** The crop that these valleys give, turned and mirrored as the set's is. */
function newCrop(photo, picture, valleys) {
  const className = page.roi.colour ? "crop" : "crop grey";
  const canvas = element("canvas", { className, width: CROP_PIXELS, height: CROP_PIXELS });
  const middle = CROP_PIXELS / 2;
  const turned = new DOMMatrix()
    .translate(middle, middle)
    .scale(photo.mirrored ? -1 : 1, 1)
    .rotate(-page.roi.turn)
    .scale(photo.mirroredBack ? -1 : 1, 1);
  canvas.getContext("2d").setTransform(turned.translate(-middle, -middle));
  drawSquare(canvas, picture, squareBelow(valleys));
  return canvas;
}

/** The crop that the set holds, or a word on why it has none. */
function storedCrop(photo) {
  if (photo.tile === undefined)
    return element("span", { className: "crop" }, photo.status === "used" ? "no crop yet" : photo.status);
  const side = page.sheetSide;
  const sheet = Math.floor(photo.tile / side ** 2);
  if (!sheetAddresses.has(sheet)) {
    const bytes = Uint8Array.from(atob(page.sheets[sheet]), (letter) => letter.charCodeAt(0));
    sheetAddresses.set(sheet, URL.createObjectURL(new Blob([bytes], { type: "image/jpeg" })));
  }
  const [column, row] = [photo.tile % side, Math.floor(photo.tile / side) % side].map(
    (place) => (100 * place) / (side - 1),
  );
  const crop = element("span", { className: "crop" });
  crop.style.background = `url(${sheetAddresses.get(sheet)}) ${column}% ${row}% / ${100 * side}%`;
  return crop;
}

/** The stored crop, which gives way to the new one if the photo's valleys were edited. */
function currentCrop(photo) {
  const crop = storedCrop(photo);
  const { valleys } = editOf(photo);
  if (valleys)
    loadPicture(photo).then((picture) => picture && crop.replaceWith(newCrop(photo, picture, valleys.points)));
  return crop;
}

function marksOf(photo) {
  const corrections = correctionsOf(photo);
  const target = setPalms.has(corrections.palm) || !editOf(photo).palm ? "" : "a new palm, ";
  const words = { valleys: "valleys corrected", skip: "left out", palm: `moved to ${target}${corrections.palm}` };
  const undone = { valleys: "valleys reset", skip: "put back", palm: "moved back" };
  const marks = Object.keys(words).flatMap((field) => {
    if (field in editOf(photo)) return [["edit", (corrections[field] ? words : undone)[field]]];
    return corrections[field] ? [["earlier", words[field]]] : [];
  });
  if (findingOf.has(photo.path) && !edits.has(photo)) marks.push(["suspect", "suspect"]);
  return element(
    "span",
    { className: "marks" },
    ...marks.map(([kind, text]) => element("span", { className: `mark ${kind}` }, text)),
  );
}

function factsOf(photo) {
  const confidence = photo.confidence !== undefined && `confidence ${photo.confidence.toFixed(2)}`;
  return [
    photo.palm && `filed under ${photo.palm}`,
    photo.part,
    photo.mirroredBack && "mirrored back",
    confidence,
    photo.reason,
  ]
    .filter(Boolean)
    .join(" · ");
}

/** A button that shows a photo's crop (a "tile") or the whole photo (a "card"). */
function photoButton(photo, kind) {
  const button = element("button", { className: kind, title: `${photo.path}\n${factsOf(photo)}` });
  button.dataset.path = photo.path;
  fillButton(button);
  return button;
}

function fillButton(button) {
  const photo = photos.get(button.dataset.path);
  const shows = JSON.stringify([editOf(photo), chosenFiles.length]);
  if (button.dataset.shows === shows) return;
  button.dataset.shows = shows;
  button.classList.toggle("gone", correctionsOf(photo).skip);
  if (button.classList.contains("tile")) {
    button.replaceChildren(
      currentCrop(photo),
      marksOf(photo),
      element("span", { className: "caption" }, photo.path.split("/").at(-1)),
    );
    return;
  }
  const canvas = element("canvas", CARD_PIXELS);
  const colour = editOf(photo).valleys ? COLOURS.edited : COLOURS.found;
  const shape = { points: valleysOf(photo), square: squareOf(photo) };
  loadPicture(photo).then(
    (picture) => picture && drawPhoto(canvas, picture, fitted(canvas, picture), shape, colour, 3),
  );
  const facts = element("span", { className: "quiet" }, photo.reason?.split(";")[0] ?? factsOf(photo));
  const crop = photo.tile !== undefined || editOf(photo).valleys ? [currentCrop(photo)] : [];
  button.replaceChildren(
    canvas,
    ...crop,
    marksOf(photo),
    element("span", { className: "caption" }, element("b", {}, photo.path), facts),
  );
}
