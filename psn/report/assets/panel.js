// One patient's page, from what `psn neighbors --json` prints. Values only ever become text nodes.
"use strict";

const COLOURS = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#000000"];
const GREY = "#8c959f";

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat(2).filter((child) => child !== null && child !== false));
  return node;
}

function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  Object.entries(attributes).forEach(([name, value]) => node.setAttribute(name, value));
  node.append(...children);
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

// Each kind of task adds its renderer here:
//   outcomeRows(cohort)  gives [name, read(summary)] for each row of the table of outcomes;
//   figure(near, cohort) draws them, or gives null;
//   describe(name, value, cohort, prediction) words one column of a prediction, or gives null to leave it out;
//   explained names what the reasons add up to;
//   opinion is the heading of a voter's opinion and how to show it; colourBy is the column that colours the network.
const RENDERERS = {};

function outcomes(near, cohort) {
  const renderer = RENDERERS[cohort.kind];
  const rows = [["known outcomes", (summary) => String(summary.patients)], ...renderer.outcomeRows(cohort)];
  return [table(["", "neighbours", "cohort"], rows.map(([name, read]) => [name, read(near), read(cohort)])), renderer.figure(near, cohort)];
}

function prediction({ basis, voters, ...values }, cohort) {
  const { describe, opinion } = RENDERERS[cohort.kind];
  const heard = voters.filter((voter) => voter.share > 0).sort((a, b) => b.share - a.share).slice(0, 12);
  return [
    table(["prediction", basis], Object.entries(values).map(([name, value]) => describe(name, value, cohort, values)).filter(Boolean)),
    table(["voter", "share", opinion.heading], heard.map((voter) => [voter.voter, percent(voter.share), opinion.show(voter.opinion)])),
  ];
}

function reasons(found, basis, cohort) {
  if (!found || !Object.keys(found.inputs).length) return null;
  const signed = (value) => (value > 0 ? "+" : "−") + Math.abs(value).toPrecision(2);
  const facts = Object.keys(found.patients[0]?.facts ?? {});
  const level = ({ input, is_high }) => (input === "clinical" ? "" : is_high ? "above average" : "below average");
  return [
    quiet(
      `What adds to ${RENDERERS[cohort.kind].explained}: `,
      Object.entries(found.inputs).map(([name, total]) => `${name} ${signed(total)}`).join(", "),
      basis === "out of fold" ? ". These reasons are the stored model’s, which was trained on this patient." : ".",
    ),
    element("div", { className: "task" },
      table(["feature", "of", "value", "adds"], found.features.map((item) => [item.feature, item.input, level(item), signed(item.contribution)])),
      found.patients.length > 0 && element("div", { className: "wide" }, table(
        ["weighs most", "adds", ...facts],
        found.patients.map((similar) => [similar.sample_id, signed(similar.contribution), ...Object.values(similar.facts)]),
      )),
    ),
  ];
}

function patientPanel(page, link = (id) => id) {
  const layers = [...new Set(page.neighbors.flatMap((own) => Object.keys(own.layers)))];
  const facts = Object.keys(page.neighbors[0]?.facts ?? {});
  const features = (layer) => Object.entries(layer?.features ?? {}).map(([name, side]) => name + (side === "high" ? "↑" : "↓")).join(" ");
  const wide = (...cells) => element("div", { className: "wide" }, table(...cells));
  const flags = page.flags.filter((flag) => !flag.startsWith("median_not_reached"));  // the prediction says that
  const subtypeColumn = (cell) => ("subtype" in page ? [cell] : []);
  const ranks = Object.entries(page.percentiles).filter(([, value]) => value != null);
  return [
    element("h3", { id: "patient" }, `Patient ${page.patient}`),
    quiet(Object.entries(page.facts).map(([name, value]) => `${name}: ${trimmed(value) ?? "unknown"}`).join(" · ")),
    "subtype" in page && element("p", { id: "subtype" }, page.subtype ? `Subtype ${page.subtype}, with confidence ${percent(page.subtype_confidence)}.` : "No subtype."),
    flags.length > 0 && element("p", { className: "flag" }, `Flags: ${flags.map(words).join("; ")}`),
    element("h4", {}, `Nearest patients in ${page.network}`),
    wide(
      ["patient", "edge", ...layers, ...subtypeColumn("psn subtype"), ...facts].map(words),
      page.neighbors.map((own) => [link(own.sample_id), own.similarity, ...layers.map((name) => own.layers[name]?.similarity), ...subtypeColumn(own.subtype), ...Object.values(own.facts)]),
    ),
    quiet("“Edge” is the weight in this network. Each layer’s column is the similarity in that layer alone."),
    Object.entries(page.neighbourhood_outcomes).map(([task, near]) => [
      element("h4", {}, `Task ${task}`),
      element("div", { className: "task" }, outcomes(near, page.cohort_outcomes[task])),
      page.predictions[task]?.basis ? element("div", { className: "task" }, prediction(page.predictions[task], page.cohort_outcomes[task])) : null,
      reasons(page.reasons[task], page.predictions[task]?.basis, page.cohort_outcomes[task]),
    ]),
    element("h4", {}, "Features that they share most"),
    wide(["patient", ...layers], page.neighbors.map((own) => [own.sample_id, ...layers.map((name) => features(own.layers[name]))])),
    element("h4", {}, "Place in the network"),
    quiet(page.module ? `Module ${page.module}. ` : "", ranks.length ? "Centrality percentiles: " : "", ranks.map(([name, value]) => `${words(name)} ${Math.round(value)}`).join(", ")),
  ].flat(3).filter(Boolean);
}
