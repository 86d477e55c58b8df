// The interactive network. Its state lives in the address, so a link reopens the same view and Back the one before.
"use strict";

// Okabe and Ito's colours, and then Tol's.
const COLOURS = [
  "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#000000",
  "#332288", "#882255", "#999933", "#44AA99", "#AA4499", "#663300", "#FFAABB", "#777777",
];
const VIRIDIS = ["#440154", "#46327e", "#365c8d", "#277f8e", "#1fa187", "#4ac16d", "#a0da39", "#fde725"];
const UNKNOWN = "#dfe3e8", INK = "#1b1f24";
const MOST_CODES = 12;  // whole numbers with no more values than this are taken for classes
const MOST_LISTED = 60;
const ENDINGS = {
  event: { mark: "event", text: "filled: had the event then" },
  censored: { mark: "censored", text: "hollow: censored, with no event by then" },
  "competing event": { mark: "competing", text: "triangle: had a competing event then" },
};
const byId = (id) => document.getElementById(id);
const quiet = (text) => element("p", { className: "quiet" }, text);
const button = (text, onclick, more = {}) => element("button", { type: "button", onclick, ...more }, text);

async function unpack(text) {
  const characters = atob(text), bytes = new Uint8Array(characters.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = characters.charCodeAt(at);  // many times faster than a callback
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

// See _Phrases in explorer.py.
function phrase(phrases, packed) {
  const entry = typeof packed === "number" ? phrases[packed] : packed;
  if (Array.isArray(entry)) return entry.map((item) => phrase(phrases, item));
  if (typeof entry !== "object") return entry;
  return Object.fromEntries(Object.entries(entry).map(([name, item]) => [name, phrase(phrases, item)]));
}

// Without case and accents. Some letters carry theirs in one piece.
const PLAIN_LETTERS = { ß: "ss", ø: "o", ł: "l", đ: "d", ı: "i", æ: "ae", œ: "oe", ς: "σ" };
const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().replace(/[ßøłđıæœς]/g, (letter) => PLAIN_LETTERS[letter]);

// Each way to colour has `read(patient, place)`. `ending` tells how a time ended, and `isClass` marks numbers that are codes.
function colourings({ patients: [first], tasks, categorical, cohort_outcomes: cohort }) {
  const found = new Map(), ending = (task) => (patient) => patient.outcomes[task]?.[1];
  if ("subtype" in first) {
    found.set("subtype", { read: (patient) => (patient.subtype ? `subtype ${patient.subtype}` : null) });
    found.set("subtype confidence", { read: (patient) => patient.subtype_confidence });
  }
  found.set("module", { read: (patient, place) => (place.module ? `module ${place.module}` : null) });
  for (const name of Object.keys(first.facts)) {
    const timed = Object.keys(tasks).find((task) => tasks[task].time_columns.includes(name));
    found.set(`clinical: ${name}`, { read: (patient) => patient.facts[name], ending: timed && ending(timed), isClass: categorical.includes(name), endsAs: timed, unit: timed && cohort[timed].unit });
  }
  for (const task of Object.keys(first.outcomes)) {
    found.set(`outcome: ${task}`, { read: (patient) => patient.outcomes[task]?.[0], ending: ending(task), unit: cohort[task].unit });
  }
  for (const task of Object.keys(first.predictions)) {
    const column = tasks[task].colour_by;
    found.set(`predicted: ${task} ${column}`, { read: (patient) => (patient.unsupported.includes(task) ? null : patient.predictions[task][column]) });
  }
  return found;
}

function palette(values, isClass) {
  const known = values.filter((value) => value != null), levels = [...new Set(known)];
  const areNumbers = levels.every((value) => Number.isFinite(Number(value)));
  const most = levels.every((value) => Number.isInteger(Number(value))) ? MOST_CODES : VIRIDIS.length;
  if (areNumbers && !isClass && levels.length > most) return shades(known.map(Number).sort((a, b) => a - b));
  levels.sort(areNumbers ? (a, b) => a - b : new Intl.Collator("en", { numeric: true }).compare);
  const beyond = (at) => `hsl(${Math.round(at * 137.508) % 360}, ${55 + 10 * (at % 4)}%, ${32 + 14 * (at % 3)}%)`;
  const named = new Map(levels.map((level, at) => [level, COLOURS[at] ?? beyond(at)]));
  return { colourOf: (value) => named.get(value), legend: [...named].map(([level, colour]) => [String(level), colour]) };
}

// Bands of about equal size. Their limits are rounded before patients are sorted into them, so the legend is exact.
function shades(sorted) {
  const cuts = [...new Set(VIRIDIS.map((_, at) => sorted[Math.floor((at * sorted.length) / VIRIDIS.length)]).concat(sorted.at(-1)))].slice(1);
  if (cuts.length === VIRIDIS.length) cuts.pop();
  const rounded = (digits) => cuts.map((cut) => Number(cut.toPrecision(digits)));
  const limits = rounded([3, 4, 6, 9].find((digits) => new Set(rounded(digits)).size === cuts.length) ?? 17);
  const shade = (band) => VIRIDIS[Math.round((band * (VIRIDIS.length - 1)) / Math.max(limits.length, 1))];
  const band = (limit, at) => [at + 1 < limits.length ? `${limit} to under ${limits[at + 1]}` : `${limit} or more`, shade(at + 1)];
  return {
    colourOf: (value) => shade(limits.findLastIndex((limit) => limit <= Number(value)) + 1),
    legend: [[`under ${limits[0]}`, shade(0)], ...limits.map(band)],
  };
}

// The file holds this patient's page alone, with no script and nothing else of the report's data.
function savePage(page) {
  const saved = document.implementation.createHTMLDocument(page.wording.title);
  const copies = (selector) => [...document.querySelectorAll(selector)].map((node) => node.cloneNode(true));
  saved.documentElement.lang = "en";
  saved.head.prepend(...copies("head meta, head link"));
  saved.head.append(...copies("head style"));
  saved.body.append(element("main", { id: "panel" }, patientPanel(page)), ...copies("body > p.quiet:last-of-type, body > footer"));
  const href = URL.createObjectURL(new Blob([`<!doctype html>\n${saved.documentElement.outerHTML}`], { type: "text/html" }));
  element("a", { href, download: `patient-${page.patient.replace(/[^\p{L}\p{N}._-]+/gu, "_")}.html` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

// The picture. Cytoscape draws the patients. The edges never react, and one path on a canvas beneath is much faster.
function networkPicture(container, onTap) {
  let scale = 1;  // the zoom at which the network fits, so that highlights look the same in any network
  let network = { ids: [], positions: [], edges: [] }, spokes = [];
  const sized = (pixels) => () => pixels / scale;
  const graph = cytoscape({
    container, autoungrabify: true, autounselectify: true, boxSelectionEnabled: false,
    style: [
      { selector: "node", style: { width: 16, height: 16, "background-color": "data(colour)" } },
      { selector: "node.attached", style: { shape: "diamond", width: 21, height: 21 } },
      { selector: "node[mark = 'censored']", style: { "background-color": "white", "border-width": 4, "border-color": "data(colour)" } },
      { selector: "node[mark = 'competing']", style: { shape: "triangle", width: 21, height: 21 } },
      { selector: "node.near", style: { width: sized(10), height: sized(10), "outline-width": sized(2), "outline-color": INK, "z-index": 1 } },
      { selector: "node.chosen", style: { width: sized(18), height: sized(18), "outline-width": sized(3), "outline-color": INK, "z-index": 2 } },
    ],
  });
  const canvas = element("canvas", {});
  container.prepend(canvas);

  function drawEdges() {
    [canvas.width, canvas.height] = [graph.width() * devicePixelRatio, graph.height() * devicePixelRatio];
    const pen = canvas.getContext("2d"), zoom = graph.zoom(), pan = graph.pan();
    const point = (at) => [network.positions[at][0] * zoom + pan.x, network.positions[at][1] * zoom + pan.y];
    pen.scale(devicePixelRatio, devicePixelRatio);
    for (const [edges, strokeStyle, lineWidth] of [[network.edges, "#d8dee4", Math.min(zoom, 1)], [spokes, INK, 1]]) {
      Object.assign(pen, { strokeStyle, lineWidth }).beginPath();
      for (const [source, target] of edges) {
        pen.moveTo(...point(source));
        pen.lineTo(...point(target));
      }
      pen.stroke();
    }
  }

  function fit() {
    const [[left, right], [top, bottom]] = [0, 1].map((side) => [Math.min, Math.max].map((end) => end(0, ...network.positions.map((at) => at[side]))));
    const zoom = Math.max(Math.min((graph.width() - 30) / (right - left + 16), (graph.height() - 30) / (bottom - top + 16), 1.5), 0.01);
    graph.viewport({ zoom, pan: { x: (graph.width() - zoom * (left + right)) / 2, y: (graph.height() - zoom * (top + bottom)) / 2 } });
    scale = Math.min(zoom, 0.6);
  }

  let frame;
  const redraw = () => { cancelAnimationFrame(frame); frame = requestAnimationFrame(drawEdges); };
  let size = `${graph.width()} ${graph.height()}`;
  graph.on("viewport", redraw).on("tap", "node", (event) => onTap(network.ids[event.target.data("at")]));
  graph.on("resize", () => {
    if (size !== (size = `${graph.width()} ${graph.height()}`)) fit();
    redraw();
  });
  // The wheel is the page's, unless Ctrl is held. A pinch on a touchpad comes with Ctrl too.
  container.parentElement.addEventListener("wheel", (event) => event.ctrlKey || event.metaKey || event.stopPropagation(), { capture: true, passive: true });

  return {
    graph, fit,
    zoom: (factor) => graph.zoom({ level: graph.zoom() * factor, renderedPosition: { x: graph.width() / 2, y: graph.height() / 2 } }),
    // `looks` has each patient's colour, mark and whether it is attached. Nodes are kept and moved, which is faster.
    show(shown, looks) {
      const isNew = shown !== network;
      network = shown;
      graph.batch(() => {
        graph.nodes().slice(looks.length).remove();
        const kept = graph.nodes(), position = (at) => ({ x: network.positions[at][0], y: network.positions[at][1] });
        kept.forEach((node, at) => {
          const { colour, mark, isAttached } = looks[at];
          if (isNew) node.position(position(at)).toggleClass("attached", isAttached);
          if (node.data("colour") !== colour || node.data("mark") !== mark) node.data({ colour, mark });
        });
        graph.add(looks.map(({ colour, mark, isAttached }, at) => (
          { data: { id: `n${at}`, at, colour, mark }, classes: isAttached ? "attached" : "", position: position(at) })).slice(kept.length));
      });
      if (isNew) fit();
    },
    highlight(at, near = []) {
      graph.nodes(".near, .chosen").removeClass("near chosen");
      spokes = near.map((other) => [at, other]);
      near.forEach((other) => graph.$id(`n${other}`).addClass("near"));
      redraw();
      if (at < 0) return;
      const chosen = graph.$id(`n${at}`).addClass("chosen"), { x, y } = chosen.renderedPosition();
      if (Math.min(x, y, graph.width() - x, graph.height() - y) < 12) graph.center(chosen);
    },
  };
}

async function explore() {
  const data = await unpack(byId("explorer-data").textContent);
  const patients = new Map(data.patients.map((patient) => [patient.patient, patient]));
  const options = colourings(data), networks = new Map(Object.entries(data.networks));
  const start = { network: [...networks.keys()].find((name) => /^fused(@|$)/.test(name)), colour: [...options.keys()][0], patient: "" };
  const picture = networkPicture(byId("graph"), (patient) => go({ patient }));
  const save = button("Save this patient’s page", () => savePage(page), { id: "save-patient" });
  let state = {}, page = null;

  function recolour(network, { read, ending, isClass, endsAs, unit }) {
    const shown = network.ids.map((id) => patients.get(id));
    const values = shown.map((patient, at) => read(patient, network.places[at]) ?? null);
    const endings = shown.map((patient, at) => (ending && values[at] !== null ? ENDINGS[ending(patient)] : undefined));
    const { colourOf, legend } = palette(values, isClass);
    picture.show(network, shown.map((patient, at) => (
      { colour: values[at] === null ? UNKNOWN : colourOf(values[at]), mark: endings[at]?.mark ?? "", isAttached: !patient.is_node })));
    const entry = (text, look) => element("span", {}, element("i", look), text);
    const listed = [...legend.slice(0, MOST_LISTED), ...(values.includes(null) ? [["unknown", UNKNOWN]] : [])];
    byId("legend").replaceChildren(
      element("b", {}, `Network ${state.network}, by ${state.colour}${unit ? ` (${unit})` : ""}`),
      ...listed.map(([text, colour]) => entry(text, { style: `background: ${colour}` })),
      ...(legend.length > MOST_LISTED ? [element("span", {}, `and ${legend.length - MOST_LISTED} more classes`)] : []),
      ...Object.values(ENDINGS).filter((kind) => endings.includes(kind)).map(({ mark, text }) =>
        entry(endsAs ? `${text} (${endsAs})` : text, { className: mark, style: mark === "event" ? "background: #57606a" : "" })),
    );
  }

  function notShown(network, id) {
    if (!id) return [quiet("Click a patient, or search for one.")];
    if (patients.has(id)) return [quiet(`Patient “${id}” has no usable data for this network. Try another network.`)];
    const similar = network.ids.filter((other) => folded(other).includes(folded(id))).slice(0, 12);
    const sample = data.is_sample ? " The report shows a sample; psn neighbors answers for every patient." : "";
    return [quiet(`No patient “${id}” is shown in this network.${sample}`), ...similar.map((other) => element("div", {}, link(other)))];
  }

  function choose(network, id) {
    const at = network.ids.indexOf(id), place = network.places[at];
    picture.highlight(at, place?.near);
    save.disabled = !place;
    if (!place) return byId("panel").replaceChildren(...notShown(network, id));
    const wording = phrase(data.phrases, JSON.parse(place.wording));
    page = { ...patients.get(id), ...place, cohort_outcomes: data.cohort_outcomes, wording };
    byId("panel").replaceChildren(patientPanel(page, { depth: 3, link }), element("a", { href: address(state), className: "view-link" }, "Link to this view"));
    byId("panel").scrollTop = 0;
  }

  // The button goes with the page that it was on, so the focus moves to the new one.
  const link = (id) => button(id, () => {
    go({ patient: id });
    (byId("patient") ?? byId("panel")).focus({ preventScroll: true });
  }, { className: "link" });
  const address = (view) => `#${new URLSearchParams(view)}`;
  const isSame = (view) => Object.keys(start).every((key) => view[key] === state[key]);

  function show(view) {
    const before = state, isChanged = !isSame(view);
    state = view;
    [byId("network").value, byId("colour").value, byId("search").value] = [state.network, state.colour, state.patient];
    if (!isChanged) return;
    const network = networks.get(state.network), hasMoved = state.network !== before.network;
    if (hasMoved || state.colour !== before.colour) recolour(network, options.get(state.colour));
    if (hasMoved || state.patient !== before.patient) choose(network, state.patient);
    else byId("panel").querySelector(".view-link")?.setAttribute("href", address(state));
  }

  // Only another patient is a step for Back.
  function go(change) {
    const view = { ...state, ...change }, isAnother = view.patient !== state.patient;
    history[isAnother ? "pushState" : "replaceState"](view, "", address(view));
    show(view);
    if (isAnother) revealPatient();
  }

  function revealPatient() {
    const { top } = byId("patient")?.getBoundingClientRect() ?? {};
    if (top < 0 || top > innerHeight - 200) byId("patient").scrollIntoView();
  }

  // An exact ID wins, since two may differ in case or accents alone.
  function found(typed) {
    const matches = patients.has(typed) ? [] : [...patients.keys()].filter((id) => folded(id) === folded(typed));
    return matches.length === 1 ? matches[0] : typed;
  }

  // A link to a section leaves the view as it is, and the address is given both.
  function followAddress() {
    const given = new URLSearchParams(location.hash.slice(1)), isView = Object.keys(start).some((key) => given.has(key));
    const isReturn = Boolean(history.state && state.network);
    let view = (isReturn && history.state) || (state.network ? state : start);
    if (isView) {
      view = {
        network: networks.has(given.get("network")) ? given.get("network") : start.network,
        colour: options.has(given.get("colour")) ? given.get("colour") : start.colour,
        patient: found(given.get("patient") ?? ""),
      };
    }
    show(view);
    const section = !isView && !isReturn && view.patient && location.hash.slice(1);
    history.replaceState(view, "", section ? address({ ...view, section }) : undefined);
    if (!isView || isReturn) return;
    (byId(given.get("section")) ?? byId("explore")).scrollIntoView();
    if (!given.has("section")) revealPatient();
  }

  for (const [id, names] of [["network", networks.keys()], ["colour", options.keys()], ["ids", patients.keys()]]) {
    byId(id).append(...[...names].map((name) => new Option(name, name)));
  }
  byId("network").onchange = (event) => go({ network: event.target.value });
  byId("colour").onchange = (event) => go({ colour: event.target.value });
  byId("search").onchange = (event) => go({ patient: found(event.target.value.trim()) });
  byId("ids").after(element("div", { className: "explorer-buttons" },
    button("+", () => picture.zoom(1.5), { ariaLabel: "Zoom in", title: "Zoom in (or hold Ctrl and turn the wheel)" }),
    button("−", () => picture.zoom(1 / 1.5), { ariaLabel: "Zoom out", title: "Zoom out" }),
    button("Reset", () => { go(start); picture.fit(); }, { id: "reset" }),
    save));
  addEventListener("hashchange", followAddress);
  followAddress();
  return picture.graph;
}

const explorer = explore();
