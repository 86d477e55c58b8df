// One patient's page, from what `psn neighbors --json` prints. Values only ever become text nodes.
"use strict";

const COLOURS = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#000000"];
const GREY = "#8c959f";

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat(2).filter((child) => child !== null && child !== false));
  return node;
}

const number = (value) => (Math.abs(value) >= 1000 ? value.toFixed(0) : String(Number(value.toPrecision(3))));
const trimmed = (text) => (typeof text === "string" ? text.replace(/^(-?\d+\.\d{2})\d{4,}$/, "$1") : text);
const shown = (value) => (value == null ? "" : typeof value === "number" ? number(value) : trimmed(value));
const percent = (share) => (share == null ? "unknown" : `${Math.round(100 * share)}%`);
const words = (name) => name.replaceAll("_", " ");
const quiet = (...text) => element("p", { className: "quiet" }, text);

function table(header, rows) {
  const row = (tag, cells) => element("tr", {}, cells.map((cell) => element(tag, {}, shown(cell))));
  return element("table", {}, element("thead", {}, row("th", header)), element("tbody", {}, rows.map((cells) => row("td", cells))));
}

function curves(near, cohort) {
  const end = cohort.curve.at(-1)[0];
  const draw = (tag, attributes, ...children) => {
    const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
    Object.entries(attributes).forEach(([name, value]) => node.setAttribute(name, value));
    node.append(...children);
    return node;
  };
  const steps = ({ curve }, stroke) => {
    const path = curve.map(([time, share]) => `H${35 + (210 * time) / end}V${120 - 110 * share}`).join("");
    return draw("path", { d: `M35,10${path}`, stroke, fill: "none", "stroke-width": 2 });
  };
  const label = (x, y, text, fill = "#57606a") => draw("text", { x, y, fill, "text-anchor": "end" }, text);
  return draw(
    "svg",
    { viewBox: "0 0 250 140", role: "img", "aria-label": "Kaplan–Meier curves of the neighbours and of the cohort" },
    draw("path", { d: "M35,10V120H245", stroke: "#d0d7de", fill: "none" }),
    steps(cohort, GREY), steps(near, COLOURS[0]),
    label(31, 14, "100%"), label(31, 122, "0"), label(245, 134, `${number(end)} ${cohort.unit ?? ""}`),
    label(100, 134, "neighbours", COLOURS[0]), label(145, 134, "cohort"),
  );
}

function outcomes(near, cohort) {
  const row = (name, read) => [name, read(near), read(cohort)];
  const rows = [row("known outcomes", (own) => String(own.patients))];
  if (cohort.labels) {
    const share = (own, label) => (own.patients ? percent((new Map(Object.entries(own.labels)).get(label) ?? 0) / own.patients) : "");
    rows.push(...Object.keys(cohort.labels).map((label) => row(label, (own) => share(own, label))));
  } else {
    rows.push(row("events", (own) => String(own.events)));
    rows.push(row(`median ${cohort.unit ?? "time"}`, (own) => own.median ?? (own.patients ? "not reached" : "")));
    rows.push(...Object.keys(cohort.at).map((time) => row(`event-free at ${time}`, (own) => percent(own.at[time]))));
  }
  return [table(["", "neighbours", "cohort"], rows), cohort.curve?.length ? curves(near, cohort) : null];
}

function prediction({ basis, voters, ...values }, unit) {
  const described = Object.entries(values).map(([name, value]) => {
    if (name === "time") return ["median time", value == null ? "not reached" : `${number(value)} ${unit ?? ""}`];
    if (name === "time_lower") return ["90% outlive", `${shown(value)} ${unit ?? ""}`];
    if (name === "risk") return ["risk (0 is average)", value];
    if (name.startsWith("prob_")) return [`probability of ${name.slice(5)}`, percent(value)];
    return name.startsWith("survival_") ? [`event-free at ${name.slice(9)}`, percent(value)] : [name, value];
  });
  const opinion = (own) => ("label" in values && own != null ? percent(own) : own);
  const heard = voters.filter((own) => own.share > 0).sort((a, b) => b.share - a.share).slice(0, 12);
  return [
    table(["prediction", basis], described),
    table(["voter", "share", "label" in values ? "support" : "risk"], heard.map((own) => [own.voter, percent(own.share), opinion(own.opinion)])),
  ];
}

function patientPanel(page, link = (id) => id) {
  const layers = [...new Set(page.neighbors.flatMap((own) => Object.keys(own.layers)))];
  const facts = Object.keys(page.neighbors[0]?.facts ?? {});
  const features = (layer) => Object.entries(layer?.features ?? {}).map(([name, side]) => name + (side === "high" ? "↑" : "↓")).join(" ");
  const wide = (...cells) => element("div", { className: "wide" }, table(...cells));
  const flags = page.flags.filter((flag) => !flag.startsWith("median_not_reached"));  // the prediction says that
  const ranks = Object.entries(page.percentiles).filter(([, value]) => value != null);
  return [
    element("h3", { id: "patient" }, `Patient ${page.patient}`),
    quiet(Object.entries(page.facts).map(([name, value]) => `${name}: ${trimmed(value) ?? "unknown"}`).join(" · ")),
    flags.length > 0 && element("p", { className: "flag" }, `Flags: ${flags.map(words).join("; ")}`),
    element("h4", {}, `Nearest patients in ${page.network}`),
    wide(
      ["patient", "edge", ...layers, ...facts].map(words),
      page.neighbors.map((own) => [link(own.sample_id), own.similarity, ...layers.map((name) => own.layers[name]?.similarity), ...Object.values(own.facts)]),
    ),
    quiet("“Edge” is the weight in this network. Each layer’s column is the similarity in that layer alone."),
    Object.entries(page.neighbourhood_outcomes).map(([task, near]) => [
      element("h4", {}, `Task ${task}`),
      element("div", { className: "task" }, outcomes(near, page.cohort_outcomes[task])),
      page.predictions[task]?.basis ? element("div", { className: "task" }, prediction(page.predictions[task], near.unit)) : null,
    ]),
    element("h4", {}, "Features that they share most"),
    wide(["patient", ...layers], page.neighbors.map((own) => [own.sample_id, ...layers.map((name) => features(own.layers[name]))])),
    element("h4", {}, "Place in the network"),
    quiet(page.module ? `Module ${page.module}. ` : "", ranks.length ? "Centrality percentiles: " : "", ranks.map(([name, value]) => `${words(name)} ${Math.round(value)}`).join(", ")),
  ].flat(2).filter(Boolean);
}
