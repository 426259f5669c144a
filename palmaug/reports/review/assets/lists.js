// The page itself: what to check, all palms, the search, and the bar that saves.

const ROW_PHOTOS = 60; // a palm with more takes several rows, so that each is quick to make
const FINDING_PHOTOS = 12; // shown on each side of a finding
const main = document.querySelector("main");
const collator = new Intl.Collator("en", { numeric: true });
const queues = new WeakMap(); // for each section, the photos that the editor's arrows step through
let view = "check";

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const atIndices = (indices) => indices.map((index) => page.photos[index]);
const atPaths = (paths) => paths.map((path) => photos.get(path));
const action = (text, onclick) => element("button", { onclick }, text);
const tiles = (shown) => element("div", { className: "tiles" }, ...shown.map((photo) => photoButton(photo, "tile")));

/** A titled list that makes its items a batch at a time: on a click, or if `endless` as the user scrolls. */
function section({ title, advice, items, make, queue, batch, endless = false }) {
  const list = element("div", { className: "list" });
  const more = action("", () => {
    list.append(...items.slice(list.childElementCount, list.childElementCount + batch).map(make));
    more.textContent = `Show more (${(items.length - list.childElementCount).toLocaleString("en")} left)`;
    more.hidden = list.childElementCount === items.length;
    watcher.unobserve(more);
    if (endless) watcher.observe(more); // anew, in case it is still in view
  });
  const watcher = new IntersectionObserver(([entry]) => entry.isIntersecting && more.click(), { rootMargin: "600px" });
  more.click();
  const made = element(
    "section",
    {},
    element("h2", {}, title),
    element("p", { className: "quiet" }, advice),
    list,
    more,
  );
  queues.set(made, queue);
  return made;
}

function cardSection(name, advice, items) {
  const [title, make] = [`${name} (${items.length.toLocaleString("en")})`, (photo) => photoButton(photo, "card")];
  return items.length > 0 && section({ title, advice, items, make, queue: items, batch: 24 });
}

function auditSection() {
  const items = page.findings;
  const title = `Found by the audit (${items.length.toLocaleString("en")})`;
  const advice = items.length
    ? "Crops that do not match their labels, the most certain first."
    : "Every crop fits its label.";
  return section({ title, advice, items, make: findingRow, queue: atPaths([...findingOf.keys()]), batch: 20 });
}

function findingRow(finding) {
  const [named, evidence] = [atPaths(finding.paths), atPaths(finding.evidence)];
  const side = (title, shown) => {
    const rest = shown.length > FINDING_PHOTOS ? ` (${FINDING_PHOTOS} of ${shown.length})` : "";
    return element(
      "div",
      {},
      element("span", { className: "quiet" }, title + rest),
      tiles(shown.slice(0, FINDING_PHOTOS)),
    );
  };
  const them = named.length === 1 ? "it" : `all ${named.length}`;
  const target = finding.other_palm ?? (finding.kind === "two palms, one name" && unusedName(finding));
  const move = `Move ${them} to ${finding.other_palm ?? `a new palm, ${target}`}`;
  const theirs = finding.other_palm ? `Filed under ${finding.other_palm}` : "The rest of that palm";
  const actions = [
    target && action(move, () => correct(named, { palm: target, skip: false })),
    action(`Leave ${them} out`, () => correct(named, { skip: true })),
  ];
  return element(
    "article",
    { className: "finding" },
    element("div", {}, element("h3", { className: "kind" }, finding.kind), element("p", {}, finding.message)),
    element("div", { className: "sides" }, side(`Filed under ${finding.palm}`, named), side(theirs, evidence)),
    element("div", { className: "row" }, ...actions),
  );
}

/** For the photos of one finding, which another finding of the same palm does not share. */
function unusedName(finding) {
  const taken = new Set(page.photos.map((photo) => photo.palm));
  const rank = page.findings
    .filter((other) => other.palm === finding.palm && other.kind === finding.kind)
    .indexOf(finding);
  let name = `${finding.palm}-other${rank ? rank + 1 : ""}`;
  while (taken.has(name)) name += "x";
  return name;
}

function checkSections() {
  const mend = page.input === "raw" ? " Open one that shows a hand, and click its two valleys." : "";
  const corrected = page.photos.filter((photo) => photo.earlier || state.edits[photo.path]);
  const lists = [
    cardSection("Refused photos", `These are left out.${mend}`, atIndices(page.refused)),
    hasPalms && !page.stopped && auditSection(),
    cardSection(
      "Corrected photos",
      "Green marks come from the labels file, and blue ones are edits on this page.",
      corrected,
    ),
    cardSection(
      "Least confident crops",
      "The square should lie on the palm, with its red edge towards the fingers.",
      atIndices(page.doubtful),
    ),
  ].filter(Boolean);
  const jumps = lists.map((list) => action(list.firstChild.textContent, () => list.scrollIntoView()));
  const notes = page.notes.map((note) => element("p", { className: "note" }, note));
  return [lists.length > 1 && element("div", { className: "row jumps" }, ...jumps), ...notes, ...lists];
}

function palmSection(title, advice, shown) {
  const palms = [...groupBy(shown, (photo) => palmOf(photo) ?? "")].sort(([one], [other]) =>
    collator.compare(one, other),
  );
  const used = (own) => own.filter((photo) => photo.status === "used").length;
  if (byId("fewest").checked) palms.sort(([, one], [, other]) => used(one) - used(other));
  const rows = palms.flatMap(([palm, own]) =>
    Array.from({ length: Math.ceil(own.length / ROW_PHOTOS) }, (_, row) => ({ palm, own, start: row * ROW_PHOTOS })),
  );
  const makeRow = ({ palm, own, start }) => {
    const name = palm
      ? Object.assign(
          action(palm, () => search(palm)),
          { className: "palm" },
        )
      : "No palm";
    const count = ` · ${counted(own.length, "photo")}${used(own) < own.length ? `, ${used(own)} used` : ""}`;
    const heading = !start && element("h3", {}, name, element("span", { className: "quiet" }, count));
    return element("article", {}, heading, tiles(own.slice(start, start + ROW_PHOTOS)));
  };
  return section({
    title,
    advice,
    items: rows,
    make: makeRow,
    queue: palms.flatMap(([, own]) => own),
    batch: 8,
    endless: true,
  });
}

function sections() {
  const plain = (text) => text.normalize("NFC").toLowerCase();
  const query = plain(byId("search").value.trim());
  if (query) {
    const found = page.photos.filter((photo) =>
      [photo.path, palmOf(photo) ?? ""].some((name) => plain(name).includes(query)),
    );
    return [
      palmSection(`${counted(found.length, "photo")} found`, "Click a palm's name to see all of its photos.", found),
    ];
  }
  if (view === "check") return checkSections();
  return [
    palmSection(
      "All palms",
      "Click a crop to correct it.",
      page.photos.filter((photo) => photo.status !== "not selected"),
    ),
  ];
}

function showLists() {
  for (const name of ["check", "palms"])
    byId(`show-${name}`).ariaPressed = view === name && !byId("search").value.trim();
  byId("order").hidden = view !== "palms" || !hasPalms;
  main.replaceChildren(...sections().filter(Boolean));
  scrollTo(0, 0);
}

function search(text) {
  byId("search").value = text;
  showLists();
}

function showEdits() {
  const edits = Object.keys(state.edits).length;
  const saved = state.savedAs === labelsName();
  byId("pending").textContent = edits ? `${counted(edits, "photo")} edited` : "No edits yet";
  byId("undo").disabled = !undoStack.length;
  byId("save").disabled = !edits && !page.labels;
  const hint = saved ? "Saved. Now run this, and reload the page:" : "Not saved yet. Save, then run this:";
  byId("save-hint").textContent = edits || saved ? hint : "";
  if (!storageWorks) byId("save-hint").prepend("This browser keeps no edits over a reload. ");
  byId("next").hidden = !edits && !saved;
  byId("command").textContent = nextCommand();
  byId("copy").textContent = "Copy";
  const palms = new Set(page.photos.map(palmOf).filter(Boolean));
  if (palms.size !== byId("palms").childElementCount)
    byId("palms").replaceChildren(...[...palms].map((value) => element("option", { value })));
  main.querySelectorAll("[data-path]").forEach(fillButton);
}

function showHeader() {
  const counts = [...groupBy(page.photos, (photo) => photo.status)].sort(([one], [other]) => other.localeCompare(one));
  const words = { used: page.stopped ? "cropped" : "used" };
  const palms = new Set(page.photos.filter((photo) => photo.status === "used").map((photo) => photo.palm));
  document.title = `${page.name} · palmaug review`;
  byId("name").textContent = page.name;
  byId("counts").textContent = [
    counted(page.photos.length, "photo"),
    ...counts.map(([status, own]) => `${own.length.toLocaleString("en")} ${words[status] ?? status}`),
    page.stopped ? "the run stopped, and wrote nothing" : hasPalms ? counted(palms.size, "palm") : "no palms known",
  ].join(" · ");
  const labels = page.labels ? `, with the labels in ${page.labels}` : "";
  byId("origin").textContent = `${page.out}, from ${page.src}${labels}.`;
  byId("show-palms").textContent = hasPalms ? "All palms" : "All photos";
  byId("downloads").value = state.downloads;
}

addEventListener("click", ({ target }) => {
  const button = target.closest("[data-path]");
  if (!button) return;
  const photo = photos.get(button.dataset.path);
  const queue = queues.get(button.closest("section"));
  const beside = [...button.parentElement.children].map((each) => each.dataset.path);
  openEditor(photo, queue?.includes(photo) ? queue : atPaths(beside));
});
for (const name of ["check", "palms"]) {
  byId(`show-${name}`).onclick = () => {
    view = name;
    search("");
  };
}
byId("search").oninput = byId("fewest").onchange = showLists;
byId("undo").onclick = undo;
byId("save").onclick = saveLabels;
byId("downloads").oninput = ({ target }) => changeState({ downloads: target.value });
byId("copy").onclick = () =>
  navigator.clipboard.writeText(nextCommand()).then(() => (byId("copy").textContent = "Copied"));
addEventListener("edited", showEdits);
addEventListener("storage", () => {
  // The same page in another tab has changed the edits.
  loadState();
  dispatchEvent(new Event("edited"));
});

loadState();
showHeader();
showLists();
showEdits();
