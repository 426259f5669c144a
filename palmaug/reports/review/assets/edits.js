// The user's edits, and the labels file and the command that follow from them.
// A photo's corrections are { valleys, skip, palm }: those in the labels file (`photo.earlier`), with its edit on top.

const page = JSON.parse(document.getElementById("content").textContent);
const photos = new Map(page.photos.map((photo) => [photo.path, photo]));
const NO_CORRECTIONS = { valleys: null, skip: false, palm: null };

// Edits belong to one build of one labels file. The next round's page starts with none.
const STORAGE_KEY = `palmaug-review-${hash(JSON.stringify([page.src, page.out, page.table]))}`;
let state = { edits: {}, savedAs: null, downloads: page.downloads };
let storageWorks = true;
const undoStack = [];

function loadState() {
  try {
    state = { ...state, ...JSON.parse(localStorage.getItem(STORAGE_KEY)) };
  } catch {
    storageWorks = false;
  }
  state.edits = Object.fromEntries(Object.entries(state.edits).filter(([path]) => photos.has(path)));
}

function changeState(changes) {
  state = { ...state, ...changes };
  try {
    localStorage.setItem(STORAGE_KEY, JSON.stringify(state));
  } catch {
    storageWorks = false;
  }
  dispatchEvent(new Event("edited"));
}

const earlierOf = (photo) => photo.earlier ?? NO_CORRECTIONS;
const editOf = (photo) => state.edits[photo.path] ?? {};
const correctionsOf = (photo) => ({ ...earlierOf(photo), ...editOf(photo) });
const palmOf = (photo) => editOf(photo).palm ?? photo.palm;

/** Changes the corrections of some photos, as one step to undo. */
function correct(chosen, changes) {
  const edits = { ...state.edits };
  for (const photo of chosen) {
    const wanted = Object.entries({ ...editOf(photo), ...changes });
    const isNews = ([field, value]) =>
      JSON.stringify(value) !== JSON.stringify(earlierOf(photo)[field]) && !(field === "palm" && value === photo.palm);
    edits[photo.path] = Object.fromEntries(wanted.filter(isNews));
    if (!wanted.some(isNews)) delete edits[photo.path];
  }
  if (JSON.stringify(edits) === JSON.stringify(state.edits)) return;
  undoStack.push(state.edits);
  changeState({ edits });
}

function undo() {
  if (undoStack.length) changeState({ edits: undoStack.pop() });
}

/** The whole labels file: the rows and columns that it had, with the edits written into them. */
function labelsFile() {
  const header = [...page.table.header];
  const names = [...page.table.names];
  const rows = page.table.rows.map((row) => row.slice(0, names.length));
  const setCell = (row, name, text) => {
    if (!names.includes(name)) {
      names.push(name);
      header.push(name);
    }
    row[names.indexOf(name)] = text;
  };
  const rowsOf = groupBy(rows, (_, index) => page.table.photos[index]);
  for (const [path, edit] of Object.entries(state.edits)) {
    if (!rowsOf.has(path)) {
      const row = [];
      setCell(row, "path", /^[=+@'\s-]/.test(path) ? `./${path}` : path); // or a spreadsheet sees a formula
      rows.push(row);
      rowsOf.set(path, [row]);
    }
    for (const row of rowsOf.get(path)) {
      for (const [name, text] of Object.entries(cellsOf(edit))) setCell(row, name, text);
    }
  }
  if (names.length === 1) setCell([], "valleys", ""); // a header of `path` alone is no labels file
  // Where the file names the palms, a photo that has lost its only one loses its row.
  const says = (row, name) => row[names.indexOf(name)]?.trim();
  const kept = rows.filter(
    (row) => !names.includes("palm") || ["palm", "new_palm", "skip"].some((name) => says(row, name)),
  );
  const line = (row) => names.map((_, column) => quoteCell(row[column] ?? "")).join(",") + "\r\n";
  return "\ufeff" + [header, ...kept].map(line).join(""); // the mark tells Excel that this is UTF-8
}

function cellsOf(edit) {
  const cells = {};
  if ("valleys" in edit)
    Object.assign(cells, { valleys: edit.valleys?.join(" ") ?? "", ordered: edit.valleys ? "yes" : "" });
  if ("palm" in edit) cells.new_palm = (edit.palm ?? "").replace(/^[=+@-]/, "'$&");
  if ("skip" in edit) cells.skip = edit.skip ? "yes" : "";
  return cells;
}

const quoteCell = (text) => (/[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);

/** It follows the content. A browser renames a second download of one name, and the command would read the first. */
function labelsName() {
  const set =
    page.name
      .replace(/[^A-Za-z0-9]+/g, "-")
      .replace(/^-|-$/g, "")
      .slice(0, 40) || "set";
  return `${set}-labels-${hash(labelsFile())}.csv`;
}

function saveLabels() {
  const href = URL.createObjectURL(new Blob([labelsFile()], { type: "text/csv" }));
  Object.assign(document.createElement("a"), { href, download: labelsName() }).click();
  changeState({ savedAs: labelsName() });
}

/** For a POSIX shell, or on Windows for PowerShell. */
function nextCommand() {
  const windows = !page.src.startsWith("/");
  const plain = windows ? /^[\w.:\\/-]+$/ : /^[\w.:/=+,-]+$/;
  const escape = (word) => (windows ? word.replace(/['‘’‚‛]/g, "$&$&") : word.replaceAll("'", `'"'"'`));
  const typed = state.downloads.trim().replace(/^~(?=$|[/\\])/, () => page.home); // quotes would keep "~" as it is
  const folder = typed.replace(/[^/\\]$/, windows ? "$&\\" : "$&/");
  return [...page.command, folder + labelsName()]
    .map((word) => (plain.test(word) ? word : `'${escape(word)}'`))
    .join(" ");
}

/** FNV-1a, as eight hexadecimal digits. */
function hash(text) {
  let value = 0x811c9dc5;
  for (let at = 0; at < text.length; at++) value = Math.imul(value ^ text.charCodeAt(at), 0x01000193);
  return (value >>> 0).toString(16).padStart(8, "0");
}

function groupBy(items, keyOf) {
  const groups = new Map();
  items.forEach((item, index) => {
    const key = keyOf(item, index);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  });
  return groups;
}
