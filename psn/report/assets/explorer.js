// The interactive network. Its state lives in the address, so a link reopens the same view.
"use strict";

const VIRIDIS = ["#440154", "#46327e", "#365c8d", "#277f8e", "#1fa187", "#4ac16d", "#a0da39", "#fde725"];
const UNKNOWN = "#dfe3e8";
const byId = (id) => document.getElementById(id);

async function unpack(text) {
  const bytes = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

function colourings(first, cohortOutcomes) {
  const found = new Map();
  if ("subtype" in first) {
    found.set("subtype", (patient) => (patient.subtype ? `subtype ${patient.subtype}` : null));
    found.set("subtype confidence", (patient) => patient.subtype_confidence);
  }
  found.set("module", (patient, place) => (place.module ? `module ${place.module}` : null));
  for (const name of Object.keys(first.facts)) found.set(`clinical: ${name}`, (patient) => patient.facts[name]);
  for (const task of Object.keys(first.predictions)) {
    const column = RENDERERS[cohortOutcomes[task].kind].colourBy;
    found.set(`predicted: ${task} ${column}`, (patient) => patient.predictions[task][column]);
  }
  return found;
}

function palette(values) {
  const known = values.filter((value) => value != null);
  const levels = [...new Set(known)].sort((a, b) => String(a).localeCompare(String(b), "en", { numeric: true }));
  if (levels.length > COLOURS.length && known.every((value) => Number.isFinite(Number(value)))) {
    const sorted = known.map(Number).sort((a, b) => a - b);
    const starts = [...new Set(VIRIDIS.map((_, at) => sorted[Math.floor((at * sorted.length) / VIRIDIS.length)]))];
    const shade = (at) => VIRIDIS[Math.round((at * (VIRIDIS.length - 1)) / Math.max(starts.length - 1, 1))];
    return {
      colourOf: (value) => shade(starts.findLastIndex((start) => start <= Number(value))),
      legend: starts.map((start, at) => [`≥ ${number(start)}`, shade(at)]),
    };
  }
  const named = new Map(levels.slice(0, COLOURS.length).map((level, at) => [level, COLOURS[at]]));
  return { colourOf: (value) => named.get(value) ?? GREY, legend: [...named, ...(levels.length > named.size ? [["other", GREY]] : [])] };
}

async function explore() {
  const data = await unpack(byId("explorer-data").textContent);
  const patients = new Map([...data.others, ...data.patients].map((own) => [own.patient, own]));
  const options = colourings(data.patients[0], data.cohort_outcomes);
  const networks = new Map(Object.entries(data.networks));
  let scale = 1;  // the zoom at which the network fits, so that highlights look the same in any network
  const graph = cytoscape({
    container: byId("graph"), autoungrabify: true, autounselectify: true, boxSelectionEnabled: false, textureOnViewport: true,
    style: [
      { selector: "node", style: { width: 16, height: 16, "background-color": (node) => node.data("colour") ?? UNKNOWN } },
      { selector: "node.attached", style: { shape: "diamond", width: 21, height: 21 } },
      { selector: "edge", style: { width: 1, "line-color": "#d8dee4", "curve-style": "haystack" } },
      { selector: "node.near", style: { width: () => 10 / scale, height: () => 10 / scale, "border-width": () => 2 / scale, "border-color": "#1b1f24", "z-index": 1 } },
      { selector: "node.chosen", style: { width: () => 18 / scale, height: () => 18 / scale, "border-width": () => 3 / scale, "border-color": "#1b1f24", "z-index": 2 } },
      { selector: "edge.near", style: { width: () => 1 / scale, "line-color": "#1b1f24", "z-index": 1 } },
    ],
  });
  let state = { network: null, colour: null, patient: null };

  function draw(network) {
    graph.elements().remove();
    graph.add([
      ...network.ids.map((id, at) => ({
        data: { id: `n${at}`, at }, classes: patients.get(id).is_node ? "" : "attached",
        position: { x: network.positions[at][0], y: network.positions[at][1] },
      })),
      ...network.edges.map(([source, target]) => ({ data: { source: `n${source}`, target: `n${target}` } })),
    ]);
    graph.fit(undefined, 15);
    scale = Math.min(graph.zoom(), 0.6);
  }

  function recolour(network, read) {
    const values = network.ids.map((id, at) => read(patients.get(id), network.places[at]));
    const { colourOf, legend } = palette(values);
    graph.batch(() => graph.nodes().forEach((node, at) => { node.data("colour", values[at] == null ? UNKNOWN : colourOf(values[at])); }));
    const entries = [...legend, ...(values.includes(null) ? [["unknown", UNKNOWN]] : [])];
    byId("legend").replaceChildren(...entries.map(([name, colour]) => element("span", {}, element("i", { style: `background: ${colour}` }), name)));
  }

  function choose(network, id) {
    graph.edges(".near").remove();
    graph.nodes(".near, .chosen").removeClass("near chosen");
    const at = network.ids.indexOf(id);
    if (at < 0) {
      const similar = id ? network.ids.filter((own) => own.toLowerCase().includes(id.toLowerCase())).slice(0, 12) : [];
      const message = id ? `No patient “${id}” is shown in this network.` : "Click a patient, or search for one.";
      return byId("panel").replaceChildren(quiet(message), ...similar.map((own) => element("div", {}, link(own))));
    }
    const place = network.places[at];
    graph.$id(`n${at}`).addClass("chosen");
    for (const other of place.neighbors.map((own) => network.ids.indexOf(own.sample_id)).filter((other) => other >= 0)) {
      graph.$id(`n${other}`).addClass("near");
      graph.add({ data: { source: `n${at}`, target: `n${other}` }, classes: "near" });
    }
    const neighbors = place.neighbors.map((own) => ({ ...own, facts: patients.get(own.sample_id).facts, subtype: patients.get(own.sample_id).subtype }));
    for (const similar of Object.values(patients.get(id).reasons).flatMap((task) => task.patients)) similar.facts = patients.get(similar.sample_id).facts;
    const page = { ...patients.get(id), ...place, neighbors, network: state.network, cohort_outcomes: data.cohort_outcomes };
    byId("panel").replaceChildren(...patientPanel(page, link), element("a", { href: location.hash }, "Link to this view"));
    byId("panel").scrollTop = 0;
  }

  const link = (id) => element("button", { className: "link", onclick: () => update({ patient: id }) }, id);

  function update(change, remember = true) {
    const before = state;
    state = { ...state, ...change };
    if (remember) history.replaceState(null, "", `#${new URLSearchParams(state)}`);
    const network = networks.get(state.network), moved = state.network !== before.network;
    if (moved) draw(network);
    if (moved || state.colour !== before.colour) recolour(network, options.get(state.colour));
    choose(network, state.patient);
    [byId("network").value, byId("colour").value, byId("search").value] = [state.network, state.colour, state.patient];
  }

  function followAddress() {
    const given = new URLSearchParams(location.hash.slice(1));
    if (state.network && !given.has("network")) return;
    update({
      network: networks.has(given.get("network")) ? given.get("network") : [...networks.keys()].find((name) => /^fused(@|$)/.test(name)),
      colour: options.has(given.get("colour")) ? given.get("colour") : [...options.keys()][0],
      patient: given.get("patient") ?? "",
    }, false);
    if (given.has("network")) byId("explore").scrollIntoView();
  }

  for (const [id, names] of [["network", networks.keys()], ["colour", options.keys()], ["ids", data.patients.map((own) => own.patient)]]) {
    byId(id).append(...[...names].map((name) => new Option(name, name)));
  }
  byId("network").onchange = (event) => update({ network: event.target.value });
  byId("colour").onchange = (event) => update({ colour: event.target.value });
  byId("search").onchange = (event) => update({ patient: event.target.value.trim() });
  graph.on("tap", "node", (event) => update({ patient: networks.get(state.network).ids[event.target.data("at")] }));
  addEventListener("hashchange", followAddress);
  followAddress();
  return graph;
}

const explorer = explore();
