// The command that builds the next round. On a page that was moved or sent, its paths are those of this computer.

const MAKER = page.places; // the paths where the page was made, by option: each { path, url, link, inside }
const fromDisk = location.protocol === "file:";
const moved = fromDisk && pathOf(location) !== pathOf(new URL(MAKER.review.url));
const foundPaths = {}; // of a moved page, by option

function pathOf({ host, pathname }) {
  const path = new TextDecoder().decode(Uint8Array.from(unescape(pathname), (byte) => byte.charCodeAt(0)));
  const onWindows = host ? `//${host}${path}` : /^\/[A-Za-z]:/.test(path) && path.slice(1);
  return onWindows ? onWindows.replaceAll("/", "\\") : path;
}

/** A page on disk may not read a file, but it may ask the browser to have it ready. */
function exists(href) {
  return new Promise((tell) => {
    const handlers = { onload: () => tell(true), onerror: () => tell(false) };
    document.head.append(
      Object.assign(document.createElement("link"), { rel: "preload", as: "style", href }, handlers),
    );
  });
}

/** Looks for what the command reads: where it lay as seen from the page, and then under its full path. */
async function findPaths() {
  for (const option of moved ? ["recipe", "reuse", "src"] : []) {
    const { link, url, inside } = MAKER[option] ?? {};
    for (const address of [link, url].filter(Boolean)) {
      if (!foundPaths[option] && (await exists(address + inside)))
        foundPaths[option] = pathOf(new URL(address, location));
    }
  }
}

const typedPath = (option) => state.paths[option]?.trim().replace(/^"(.*)"$/, "$1"); // Windows copies paths in quotes
const buildsHere = () => moved && Boolean(typedPath("src") || foundPaths.src);

/** What the user must know before running a moved page's command, if anything. */
function doubtOnPhotos() {
  if (!moved || typedPath("src") || foundPaths.src === pathOf(new URL(MAKER.src.url))) return "";
  return foundPaths.src
    ? `This page was moved, and cannot check that ${foundPaths.src} holds its photos. If not, type their folder's path.`
    : "This command is for the computer that made the page. To build here, type the path of the photos' folder.";
}

/** The command's paths by option, and the folder of downloads. Without photos here, they stay those of the maker. */
function commandPaths() {
  const downloads = typedPath("downloads") || "~/Downloads";
  const makers = Object.fromEntries(Object.entries(MAKER).map(([option, { path }]) => [option, path]));
  if (!buildsHere()) return { ...makers, downloads };
  const chosen = (option) => MAKER[option] && (typedPath(option) || foundPaths[option]);
  const [reuse, review] = [chosen("reuse"), pathOf(location)];
  const out = typedPath("out") || (reuse ?? review).replace(/[^/\\]+[/\\]*$/, () => makers.out.split(/[/\\]/).at(-1));
  return { src: chosen("src"), recipe: chosen("recipe") ?? makers.recipe, reuse, out, review, downloads };
}

/** For a POSIX shell, or for PowerShell where the paths are those of Windows. */
function nextCommand() {
  const { downloads, ...paths } = commandPaths();
  const windows = !paths.review.startsWith("/");
  paths.labels = downloads.replace(/[^/\\]$/, windows ? "$&\\" : "$&/") + labelsName();
  const quoted = (word) => {
    if ((windows ? /^[\w.:\\/-]+$/ : /^[\w.:/=+,-]+$/).test(word)) return word;
    return `'${windows ? word.replace(/['‘’‚‛]/g, "$&$&") : word.replaceAll("'", `'"'"'`)}'`;
  };
  const quotedPath = (path) => {
    if (!/^~[/\\]/.test(path)) return quoted(path);
    if (!buildsHere()) return quoted(page.home + path.slice(1));
    return windows ? quoted(path) : `~/${quoted(path.slice(2))}`; // on Windows, palmaug reads "~" itself
  };
  const options = Object.entries(paths).flatMap(([option, path]) => (path ? [`--${option}`, quotedPath(path)] : []));
  return [...page.command.map(quoted), ...options].join(" ");
}
