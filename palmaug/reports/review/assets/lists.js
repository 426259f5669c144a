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
  // A second name goes with all its photos, also those that have no crop for the audit to see.
  const wholePalm = finding.kind === "one palm, two names";
  const names = new Set(named.map((photo) => photo.palm));
  const movers = (palmFor) => (wholePalm ? page.photos.filter((photo) => names.has(palmFor(photo))) : named);
  const them = ({ length }) => (length === 1 ? "it" : `all ${length}`);
  const target = finding.other_palm ?? (finding.kind === "two palms, one name" && unusedName(finding));
  const destination = finding.other_palm ?? `a new palm, ${target}`;
  const move = action(`Move ${them(movers((photo) => photo.palm))} to ${destination}`, () =>
    correct(movers(palmOf), { palm: target }),
  );
  const theirs = finding.other_palm ? `Filed under ${finding.other_palm}` : "The rest of that palm";
  const actions = [
    target && (palmFault(target) ?? move),
    action(`Leave ${them(named)} out`, () => correct(named, { skip: true })),
  ];
  return element(
    "article",
    { className: "finding" },
    element("div", {}, element("h3", { className: "kind" }, finding.kind), element("p", {}, finding.message)),
    element("div", { className: "sides" }, side(`Filed under ${[...names].join(", ")}`, named), side(theirs, evidence)),
    element("div", { className: "row" }, ...actions),
  );
}

/** For the photos of one finding, which another finding of the same palm does not share. */
function unusedName(finding) {
  const taken = new Set([...setPalms].map(spelling));
  const rank = page.findings
    .filter((other) => other.palm === finding.palm && other.kind === finding.kind)
    .indexOf(finding);
  let name = `${finding.palm}-other${rank ? rank + 1 : ""}`;
  while (taken.has(spelling(name))) name += "x";
  return name;
}

function checkSections() {
  const mend = page.input === "raw" ? " Open one that shows a hand, and click its two valleys." : "";
  const corrected = page.photos.filter((photo) => photo.earlier || edits.has(photo));
  const lists = [
    cardSection("Refused photos", `These are left out.${mend}`, atIndices(page.refused)),
    hasPalms && !page.stopped && auditSection(),
    cardSection(
      "Corrected photos",
      "The set holds the corrections with green marks. Blue ones are edits that are not built yet.",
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

/** First the palm or photo of that very name, and then those whose names contain it. A path may be a whole one. */
function searchSections(typed) {
  const plain = (text) => text.normalize().toLowerCase().replaceAll("\\", "/");
  const whole = `/${plain(typed).replace(/^(["'])(.*)\1$/, "$2")}`;
  const photosFolder = `/${plain(MAKER.src.path).split("/").at(-1)}/`;
  const part = whole
    .split(photosFolder)
    .at(-1)
    .replace(/^[./]*\//, "");
  const palms = new Set(allPalms().filter((palm) => spelling(palm) === spelling(typed)));
  const likeness = (photo) => {
    const path = `/${plain(photo.path)}`;
    if (palms.has(palmOf(photo)) || whole.endsWith(path) || path.endsWith(`/${part}`)) return "exact";
    return path.includes(part) || plain(palmOf(photo) ?? "").includes(part) ? "partial" : "none";
  };
  const found = groupBy(page.photos, likeness);
  const [first = [], second] = [found.get("exact"), found.get("partial")].filter(Boolean);
  const advice = "Click a palm's name to see all of its photos.";
  return [
    palmSection(`${counted(first.length, "photo")} found`, advice, first),
    second && palmSection(`${counted(second.length, "other photo")} with that in the name`, advice, second),
  ];
}

function sections() {
  const typed = byId("search").value.trim();
  if (typed) return searchSections(typed);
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
  const saved = state.savedAs === labelsName();
  byId("pending").textContent = edits.size ? `${counted(edits.size, "photo")} edited` : "No edits yet";
  for (const button of document.querySelectorAll("[data-reverse]"))
    button.disabled = !steps[button.dataset.reverse].length;
  for (const line of document.querySelectorAll(".news")) line.textContent = "";
  byId("save").disabled = !edits.size && !page.labels;
  const hint = saved ? "Saved. Now run this, and reload the page:" : "Not saved yet. Save, then run this:";
  byId("save-hint").textContent = edits.size || saved ? hint : "";
  if (!storageWorks) byId("save-hint").prepend("This browser keeps no edits over a reload. ");
  byId("next").hidden = !edits.size && !saved;
  showCommand();
  byId("palms").replaceChildren(...allPalms().map((value) => element("option", { value })));
  main.querySelectorAll("[data-path]").forEach(fillButton);
}

function showCommand() {
  const paths = commandPaths();
  byId("command").textContent = nextCommand();
  byId("copy").textContent = "Copy";
  byId("elsewhere").textContent = doubtOnPhotos();
  for (const input of document.querySelectorAll("[data-option]")) {
    const { option } = input.dataset;
    const asked = option === "downloads" || (option === "src" ? moved : buildsHere() && option in MAKER);
    input.parentElement.hidden = !asked;
    input.placeholder = paths[option] ?? "none";
    if (input !== document.activeElement) input.value = state.paths[option] ?? "";
  }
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
  byId("origin").textContent = `${page.out}, from ${MAKER.src.path}${labels}.`;
  byId("show-palms").textContent = hasPalms ? "All palms" : "All photos";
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
byId("save").onclick = saveLabels;
for (const input of document.querySelectorAll("[data-option]"))
  input.oninput = () => updateState(() => (state.paths[input.dataset.option] = input.value));
byId("copy").onclick = () =>
  navigator.clipboard.writeText(nextCommand()).then(() => (byId("copy").textContent = "Copied"));
addEventListener("edited", showEdits);
addEventListener("storage", () => updateState()); // the same page in another tab has changed it

closeBuiltWishes();
showHeader();
showLists();
findPaths().then(showCommand);
