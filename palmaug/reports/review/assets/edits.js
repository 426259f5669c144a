// The user's edits: keeping them over reloads, tabs and builds, and taking them back.
//
// A photo's corrections are { valleys, skip, palm }. The set holds some already (`photo.earlier`). The browser stores
// what the user wishes each to be, and an edit is a wish that this page's set does not fulfil. So whatever was changed
// or undone after the labels file was saved is still an edit on the next round's page.

const page = JSON.parse(document.getElementById("content").textContent);
const photos = new Map(page.photos.map((photo) => [photo.path, photo]));
const NO_CORRECTIONS = { valleys: null, skip: false, palm: null };

const STORAGE_KEY = `palmaug-review ${location.pathname}`;
const ROUND = hash(JSON.stringify([page.out, page.table]));
const keyOf = (photo) => `${photo.digest} ${photo.path}`; // other photos of the same names get none of the wishes
const photoByKey = new Map(page.photos.map((photo) => [keyOf(photo), photo]));

// `wishes[key][field]` is { value, round, built }: the round in which it was made, and whether a later one fulfilled it.
let state = { wishes: {}, savedAs: null, paths: {} };
let storageWorks = true;
let edits = new Map(); // by photo
const steps = { undo: [], redo: [] }; // of this tab. A step is a list of { photo, field, from, to }

const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);
const earlierOf = (photo) => photo.earlier ?? NO_CORRECTIONS;
const editOf = (photo) => edits.get(photo) ?? {};
const correctionsOf = (photo) => ({ ...earlierOf(photo), ...editOf(photo) });
const palmOf = (photo) => editOf(photo).palm ?? photo.palm;

const fulfilled = (photo, field, value) =>
  same(value, earlierOf(photo)[field]) || (field === "palm" && value === photo.palm);

/** Each stored wish for a photo of this page, as [photo, field, wish]. */
function allWishes() {
  return Object.entries(state.wishes)
    .filter(([key]) => photoByKey.has(key))
    .flatMap(([key, wishes]) => Object.entries(wishes).map((entry) => [photoByKey.get(key), ...entry]));
}

function withStorage(use) {
  try {
    if (storageWorks) use();
  } catch {
    storageWorks = false; // it is switched off, or full
  }
}

/** Reads the state anew, since another tab may have changed it. With `change`, it changes and stores it too. */
function updateState(change) {
  withStorage(() => (state = JSON.parse(localStorage.getItem(STORAGE_KEY)) ?? state));
  if (change) {
    change();
    withStorage(() => localStorage.setItem(STORAGE_KEY, JSON.stringify(state)));
  }
  edits = new Map();
  for (const [photo, field, { value, round, built }] of allWishes()) {
    if ((!built || round === ROUND) && !fulfilled(photo, field, value))
      edits.set(photo, { ...editOf(photo), [field]: value });
  }
  dispatchEvent(new Event("edited"));
}

/** A wish that was built is done with, so that it cannot overrule what the user later types into the labels file. */
function closeBuiltWishes() {
  updateState(() => {
    for (const [photo, field, wish] of allWishes())
      wish.built ||= wish.round !== ROUND && fulfilled(photo, field, wish.value);
  });
}

function wishFor(step) {
  updateState(() => {
    for (const { photo, field, to } of step) (state.wishes[keyOf(photo)] ??= {})[field] = { value: to, round: ROUND };
  });
}

/** Whether a photo's correction is this value now. */
const stands = (photo, field, value) =>
  same(value, correctionsOf(photo)[field]) || (field === "palm" && value === palmOf(photo));

/** Changes the corrections of some photos, as one step to undo. */
function correct(chosen, changes) {
  const step = chosen
    .flatMap((photo) =>
      Object.entries(changes).map(([field, to]) => ({ photo, field, from: correctionsOf(photo)[field], to })),
    )
    .filter(({ photo, field, to }) => !stands(photo, field, to));
  if (!step.length) return;
  steps.undo.push(step);
  steps.redo = [];
  wishFor(step);
}

/** Takes back the last step of the list "undo" or "redo", but for what another tab has changed since. Gives its photos. */
function reverse(list) {
  const step = (steps[list].pop() ?? [])
    .filter(({ photo, field, to }) => stands(photo, field, to))
    .map((change) => ({ ...change, from: change.to, to: change.from }));
  if (step.length) steps[list === "undo" ? "redo" : "undo"].push(step);
  wishFor(step);
  return [...new Set(step.map(({ photo }) => photo))];
}

/** FNV-1a, as eight hexadecimal digits. */
function hash(text) {
  let value = 0x811c9dc5;
  for (let at = 0; at < text.length; at++) value = Math.imul(value ^ text.charCodeAt(at), 0x01000193);
  return (value >>> 0).toString(16).padStart(8, "0");
}

function groupBy(items, groupOf) {
  const groups = new Map();
  items.forEach((item, index) => {
    const key = groupOf(item, index);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  });
  return groups;
}
