// The labels file that follows from the edits, and the build's rules for the names in it.

/** As `spelling` in Python: the same for two names that a build takes for one palm, typed in two ways. */
function spelling(name) {
  return name
    .toLowerCase()
    .replace(/^\d{1,15}([.,]\d*)?(e\+\d\d?)?$/, (number) => {
      const value = Number(number.replace(",", "."));
      return Number.isInteger(value) ? BigInt(value).toString() : number;
    })
    .normalize("NFKC")
    .toUpperCase() // and back, which folds ß into ss
    .toLowerCase()
    .replace(/[\s_-]+/g, " ")
    .trim()
    .replace(/(?<![0-9])0+(?=[0-9])/g, "");
}

const setPalms = new Set(page.photos.map((photo) => photo.palm).filter(Boolean));
const allPalms = () => [...new Set([...setPalms, ...[...edits.keys()].map(palmOf).filter(Boolean)])];

/** The palm that a typed name means: one that exists, if it is spelt alike, or else a new one. */
function palmMeant(typed) {
  const [name, palms] = [typed.trim(), allPalms()];
  if (palms.includes(name)) return name;
  return palms.find((palm) => spelling(palm) === spelling(name)) ?? name.normalize("NFC");
}

/** Why a labels file cannot move a photo to this palm, if it cannot. */
function palmFault(name) {
  if (page.blanks.includes(name.trim().toLowerCase())) return `A labels file takes “${name}” for an empty cell.`;
  return new RegExp(page.noValue, "u").test(name) ? `A labels file takes “${name}” for a spreadsheet's error.` : null;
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
  for (const [{ path }, edit] of edits) {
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
  if ("valleys" in edit) {
    cells.valleys = edit.valleys?.points.join(" ") ?? "";
    cells.ordered = edit.valleys?.ordered ? "yes" : "";
  }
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
  updateState(() => (state.savedAs = labelsName()));
}
