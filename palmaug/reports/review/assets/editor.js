// The dialog in which one photo is corrected.

const DRAG_PIXELS = 4; // a press that moves less is a click
const GRIP_PIXELS = 14; // how near a valley a drag must start
const DOUBLE_CLICK_MILLISECONDS = 500;
const MAX_ZOOM = 16;
const MAX_SIBLINGS = 24;

const byId = (id) => document.getElementById(id);
const dialog = byId("editor");
const stage = byId("photo");
const hasPalms = setPalms.size > 0;

const editor = {
  queue: [], // the photos that the arrows step through
  photo: null,
  picture: undefined, // undefined while it loads, and null if it cannot be shown
  embedded: null, // the picture that was loaded first, which is the one whose pixels may be readable
  view: null, // from the photo's pixels to the canvas's
  first: null, // the point of a first click
  draft: null, // valleys that follow the pointer
  press: null,
  clicked: false, // the last press was no drag
  fault: null,
};

async function openEditor(photo, queue) {
  Object.assign(editor, { photo, queue, picture: undefined, first: null, draft: null, press: null, fault: null });
  if (!dialog.open) dialog.showModal();
  byId("palm").value = "";
  showEditor();
  const picture = await loadPicture(photo);
  if (editor.photo !== photo) return;
  editor.picture = editor.embedded = picture;
  resizeStage();
  showEditor();
  const sharp = picture && picture.image.naturalWidth < picture.width && (await loadPicture(photo, true));
  if (sharp && editor.photo === photo) {
    editor.picture = sharp;
    drawStage();
  }
}

function step(by) {
  const next = editor.queue[editor.queue.indexOf(editor.photo) + by];
  if (next) openEditor(next, editor.queue);
}

/** Why valleys would have no effect on this photo, if they would have none. */
function whyNoValleys(photo) {
  if (page.input === "roi") return "This picture is a crop already, so it has no valleys to correct.";
  if (photo.status === "not selected") return "The build's options leave this photo out.";
  if (photo.beyondValleys) return `Valleys would change nothing, since this photo is refused as ${photo.reason}`;
  return hasPalms && !palmOf(photo) ? "Move this photo to a palm first." : null;
}

const takesValleys = () => Boolean(editor.picture) && !whyNoValleys(editor.photo);

function showEditor() {
  const { photo, picture, queue } = editor;
  const place = queue.indexOf(photo);
  byId("editor-path").textContent = photo.path;
  byId("editor-facts").textContent = factsOf(photo);
  byId("editor-finding").textContent = findingOf.get(photo.path)?.message ?? "";
  byId("place").textContent = `${place + 1} of ${queue.length.toLocaleString("en")}`;
  byId("previous").disabled = place === 0;
  byId("following").disabled = place === queue.length - 1;
  byId("flip").hidden = page.input === "roi";
  byId("flip").disabled = !takesValleys() || !valleysOf(photo);
  byId("skip").textContent = correctionsOf(photo).skip ? "Put back" : "Leave out";
  byId("clear").disabled = !Object.values(correctionsOf(photo)).some(Boolean);
  byId("move").hidden = !hasPalms;
  byId("missing").hidden = picture !== null;
  byId("locate").hidden = !photo.file;
  byId("missing-why").textContent = picture === null ? whyMissing(photo) : "";
  showTarget();
  const others = page.photos.filter((other) => other !== photo && palmOf(photo) && palmOf(other) === palmOf(photo));
  byId("siblings-title").textContent = others.length ? `Other photos of ${palmOf(photo)}` : "";
  byId("siblings").replaceChildren(...others.slice(0, MAX_SIBLINGS).map((other) => photoButton(other, "tile")));
  drawStage();
}

function whyMissing(photo) {
  if (!photo.file)
    return "Browsers cannot show this file. Unless it is damaged, leave it out for now, and the next page will embed it.";
  if (!chosenFiles.length) return `This photo is not embedded in the page, and is not found under ${MAKER.src.path}.`;
  const [namesake] = namesakes(photo);
  if (!namesake) return "This photo is not in the folder that you chose.";
  return `This photo is not in the folder that you chose: ${namesake.webkitRelativePath} is another picture.`;
}

/** Says which palm the typed name means before the photo is moved there. */
function showTarget() {
  const typed = byId("palm").value.trim();
  const palm = palmMeant(typed);
  const fault = typed && palmFault(palm);
  const known = allPalms().includes(palm);
  const meaning = known
    ? palm !== typed && `That is the palm ${palm}.`
    : `No palm is called ${palm}, so it will be new.`;
  byId("target").textContent = fault || (typed && meaning) || "";
  byId("move-button").textContent = typed && !known && !fault ? "Move to a new palm" : "Move";
  byId("move-button").disabled = !typed || Boolean(fault);
}

function resizeStage() {
  stage.width = stage.clientWidth * devicePixelRatio;
  stage.height = stage.clientHeight * devicePixelRatio;
  if (editor.picture) editor.view = fitted(stage, editor.picture);
}

function drawStage() {
  const { photo, picture, first, draft, fault } = editor;
  const edited = draft ?? (first ? null : editOf(photo).valleys?.points);
  const colour = edited || first ? COLOURS.edited : COLOURS.found;
  const shape = {
    points: draft ?? first ?? valleysOf(photo),
    square: draft ? squareBelow(draft) : !first && squareOf(photo),
  };
  if (picture) drawPhoto(stage, picture, editor.view, shape, colour, 2 * devicePixelRatio);
  else stage.getContext("2d").reset();
  byId("result").replaceChildren(
    edited && picture ? newCrop(photo, picture, edited) : storedCrop(photo),
    marksOf(photo),
  );
  byId("result").classList.toggle("gone", correctionsOf(photo).skip);
  byId("hint").textContent = fault ?? whyNoValleys(photo) ?? hint();
  byId("hint").classList.toggle("refused", Boolean(fault));
  stage.style.cursor = takesValleys() ? "crosshair" : "default";
}

function hint() {
  if (!editor.picture) return "";
  if (editor.first) return "Now click the other valley. Escape cancels.";
  if (editOf(editor.photo).valleys?.ordered === false)
    return "The square's side is a guess, which the build will check. If it lies on the fingers, press Flip side.";
  if (editOf(editor.photo).valleys && editor.photo.rectified)
    return "This square is a preview. The build will also undo the hand's tilt, as it did before.";
  const click = "Click the valley between the index and middle fingers, and that between the ring and little fingers";
  const drag = valleysOf(editor.photo) ? ", or drag them. The red edge should face the fingers" : "";
  return `${click}${drag}. Scroll to zoom.`;
}

/** Keeps the valleys unless a build would refuse them. */
function setValleys({ points, ordered = true }) {
  const rounded = points.map((value) => Math.round(10 * value) / 10);
  editor.draft = null;
  editor.fault = valleyFault(rounded, editor.picture);
  if (!editor.fault) {
    editor.first = null;
    correct([editor.photo], { valleys: { points: rounded, ordered }, skip: false });
  }
}

function cancelClick() {
  Object.assign(editor, { first: null, draft: null, fault: null });
  drawStage();
}

/** Undoes or redoes one step, and brings its photo into sight. */
function reverseInSight(list) {
  if (dialog.open && editor.first) return cancelClick();
  if (!steps[list].length) return;
  const changed = reverse(list);
  const [photo] = changed;
  const more = changed.length > 1 ? ` and ${changed.length - 1} more` : "";
  const news = photo
    ? `${list === "undo" ? "Undone" : "Redone"}: the edit of ${photo.path}${more}.`
    : "Nothing was changed, since another tab has edited that photo.";
  for (const line of document.querySelectorAll(".news")) line.textContent = news;
  if (!photo || (dialog.open && changed.includes(editor.photo))) return;
  const listed = !dialog.open && document.querySelector(`main [data-path="${CSS.escape(photo.path)}"]`);
  if (listed) listed.scrollIntoView({ block: "center" });
  else openEditor(photo, editor.queue.includes(photo) ? editor.queue : changed);
}

const onCanvas = (event) => new DOMPoint(event.offsetX * devicePixelRatio, event.offsetY * devicePixelRatio);

function onPhoto(event) {
  const { x, y } = editor.view.inverse().transformPoint(onCanvas(event));
  return [x, y];
}

/** Where in the valleys' four numbers the point under the pointer starts, if there is one. */
function gripped(event) {
  const valleys = takesValleys() && !editor.first && valleysOf(editor.photo);
  const [x, y] = onPhoto(event);
  const reach = (GRIP_PIXELS * devicePixelRatio) / editor.view.a;
  return valleys ? [0, 2].find((at) => Math.hypot(valleys[at] - x, valleys[at + 1] - y) < reach) : undefined;
}

const fromClicks = (valleys) => oriented(valleys, editor.embedded, editor.photo.square);

stage.onpointerdown = (event) => {
  if (!editor.picture || event.button !== 0) return;
  stage.setPointerCapture(event.pointerId);
  editor.press = { start: onCanvas(event), view: editor.view, grip: gripped(event), moved: false };
};

stage.onpointermove = (event) => {
  if (!editor.picture) return;
  const { press, first } = editor;
  if (press) {
    const [dx, dy] = [onCanvas(event).x - press.start.x, onCanvas(event).y - press.start.y];
    press.moved ||= Math.hypot(dx, dy) > DRAG_PIXELS * devicePixelRatio;
    if (!press.moved) return;
    if (press.grip === undefined) editor.view = new DOMMatrix().translate(dx, dy).multiply(press.view);
    else
      editor.draft = movedInside(valleysOf(editor.photo).toSpliced(press.grip, 2, ...onPhoto(event)), editor.picture);
  } else if (first) {
    const valleys = [...first, ...onPhoto(event)];
    editor.draft = valleyFault(valleys, editor.picture) ? null : fromClicks(valleys).points;
    if (editor.draft) editor.fault = null;
  } else {
    if (takesValleys()) stage.style.cursor = gripped(event) === undefined ? "crosshair" : "grab";
    return;
  }
  drawStage();
};

stage.onpointerup = () => {
  const { press, draft } = editor;
  editor.press = null;
  editor.clicked = press?.moved === false;
  if (press?.moved && press.grip !== undefined) setValleys({ points: draft });
  drawStage();
};

stage.onclick = (event) => {
  if (!editor.clicked || !takesValleys()) return;
  if (editor.first) {
    setValleys(fromClicks([...editor.first, ...onPhoto(event)]));
  } else {
    editor.fault = outsideFault(onPhoto(event), editor.picture);
    if (!editor.fault) editor.first = onPhoto(event);
  }
  drawStage();
};

stage.onwheel = (event) => {
  event.preventDefault();
  if (!editor.picture) return;
  const whole = fitted(stage, editor.picture);
  const factor = Math.min(Math.exp(-event.deltaY / 400), (MAX_ZOOM * whole.a) / editor.view.a);
  const { x, y } = onCanvas(event);
  editor.view =
    editor.view.a * factor <= whole.a ? whole : new DOMMatrix().scale(factor, factor, 1, x, y).multiply(editor.view);
  drawStage();
};

byId("previous").onclick = () => step(-1);
byId("following").onclick = () => step(1);
byId("close").onclick = () => dialog.close();
byId("skip").onclick = () => correct([editor.photo], { skip: !correctionsOf(editor.photo).skip });
byId("clear").onclick = () => correct([editor.photo], NO_CORRECTIONS);
byId("flip").onclick = () => {
  setValleys({ points: movedInside(flipped(valleysOf(editor.photo)), editor.picture) });
  drawStage();
};

for (const button of document.querySelectorAll("[data-reverse]"))
  button.onclick = () => reverseInSight(button.dataset.reverse);

byId("palm").oninput = showTarget;
byId("move").onsubmit = (event) => {
  event.preventDefault();
  const palm = palmMeant(byId("palm").value);
  byId("palm").value = "";
  correct([editor.photo], { palm });
  showTarget();
  byId("close").focus();
};

byId("folder").onchange = ({ target }) => {
  for (const file of target.files) chosenFiles.push(file);
  target.blur();
  openEditor(editor.photo, editor.queue);
  dispatchEvent(new Event("edited")); // the cards can now show their photos too
};

// A double click is one click. Its second half would else land on whatever the first has brought under the pointer.
let lastClick = {};

function endsDoubleClick(click) {
  if (click.target === lastClick.target) return click.detail > 1 && !click.target.matches(".repeats");
  const atOnce = click.timeStamp - lastClick.timeStamp < DOUBLE_CLICK_MILLISECONDS;
  return click.detail > 1 || (atOnce && Math.hypot(click.x - lastClick.x, click.y - lastClick.y) < DRAG_PIXELS);
}

function dropSecondClick(click) {
  if (!click.detail) return; // it comes from a key or a script
  if (endsDoubleClick(click)) {
    click.stopPropagation();
    click.preventDefault();
  }
  lastClick = click;
}

addEventListener("click", dropSecondClick, { capture: true });

addEventListener("keydown", (event) => {
  if (event.target.matches("input:not([type=checkbox])")) return;
  const key = event.key.toLowerCase();
  if (event.ctrlKey || event.metaKey) {
    if (key === "z" || (key === "y" && event.ctrlKey)) reverseInSight(key === "y" || event.shiftKey ? "redo" : "undo");
  } else if (dialog.open && key === "escape" && editor.first) {
    event.preventDefault();
    cancelClick();
  } else if (dialog.open && !event.altKey) {
    const button = byId({ arrowleft: "previous", arrowright: "following", f: "flip", x: "skip" }[key]);
    if (button && (!event.repeat || button.matches(".repeats"))) button.click();
  }
});

new ResizeObserver(() => {
  if (!dialog.open) return;
  resizeStage();
  drawStage();
}).observe(stage);

addEventListener("edited", () => dialog.open && showEditor());
