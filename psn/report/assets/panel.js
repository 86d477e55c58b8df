// Lays out one patient's page, whose words come from psn/explain/wording.py. Values only ever become text nodes.
"use strict";

const SERIES = {
  cohort: { stroke: "#57606a", "stroke-width": 1.5, "stroke-dasharray": "5 3" },
  neighbours: { stroke: "#0072B2", "stroke-width": 2 },
  patient: { stroke: "#D55E00", "stroke-width": 3.5 },
};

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

const svgText = (x, y, text, anchor = "middle", more = {}) => svg("text", { x, y, "text-anchor": anchor, ...more }, text);
const svgRule = (d, stroke = "#d0d7de") => svg("path", { d, stroke, fill: "none" });
const svgSeries = (name, d) => svg("path", { d, fill: "none", class: name, ...SERIES[name] });

// Round values from `low` to `high`, about five of them.
function ticks(low, high) {
  const power = 10 ** Math.floor(Math.log10((high - low) / 5));
  const step = power * [1, 2, 5, 10].find((times) => (high - low) / (times * power) <= 6);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, at) => Number(((first + at) * step).toPrecision(12)));
}

function axis(low, high, x, y, title) {
  const marks = ticks(low, high).flatMap((value) => [svgRule(`M${x(value)},${y}v4`, "#57606a"), svgText(x(value), y + 17, String(value))]);
  return [svgRule(`M${x(low)},${y}H${x(high)}`, "#57606a"), ...marks, svgText(x((low + high) / 2), y + 34, title)];
}

// Each kind of task that has a figure adds the function that draws it, or gives null. It gets the `labels` from Python
// and the task's `near`, `cohort`, `prediction` and `curves`. A series is drawn only if it has a label.
const FIGURES = {};

function taskFigure({ figure: task, labels }, page) {
  const cohort = page.cohort_outcomes[task];
  const drawing = FIGURES[cohort.kind]({ labels, cohort, near: page.neighbourhood_outcomes[task], prediction: page.predictions[task], curves: page.curves[task] });
  if (!drawing) return null;
  drawing.setAttribute("role", "img");
  drawing.setAttribute("aria-label", labels.title);
  const key = ["patient", "neighbours", "cohort"].filter((name) => drawing.querySelector(`.${name}`)).map((name) =>
    element("span", {}, svg("svg", { viewBox: "0 0 24 8", width: 24, height: 8, "aria-hidden": true }, svg("path", { d: "M0,4H24", ...SERIES[name] })), labels[name]));
  return element("figure", {}, element("figcaption", {}, labels.title), drawing, element("div", { className: "key" }, key));
}

const tableRows = ({ rows, clinical }) => rows.map((row, at) => [...row.map((cell) => [cell].flat().join(", ")), ...(clinical?.[at] ?? [])]);

// Every cell knows its heading, so that a table too wide for the paper can be printed as one record per row.
function tableOf(block, link) {
  const { header } = block;
  const cell = (text, at) => {
    const node = at ? element("td", {}, text) : element("th", { scope: "row" }, block.clinical ? link(text) : text);
    node.dataset.heading = header[at];
    return node;
  };
  const rows = tableRows(block).map((row) => element("tr", {}, row.map(cell)));
  const head = element("thead", {}, element("tr", {}, header.map((name) => element("th", { scope: "col" }, name))));
  const kind = header.length > 6 ? "records" : block.clinical ? "patients" : "brief";
  const frame = element("div", { className: `patient-table ${kind}` }, element("table", {}, head, element("tbody", {}, rows)));
  if (kind !== "brief") Object.assign(frame, { tabIndex: 0, role: "group", ariaLabel: `Table: ${header[0]}` });
  return frame;
}

// `depth` is the level of the page's first heading, and `link` shows another patient's ID.
function patientPanel(page, { depth = 1, link = (id) => id } = {}) {
  const { title, byline, sections } = page.wording;
  const laidOut = (block) => {
    if ("text" in block) return element("p", { className: `tone-${block.tone}` }, block.text);
    return "figure" in block ? taskFigure(block, page) : tableOf(block, link);
  };
  return element("article", { className: "patient-page" },
    element(`h${depth}`, { id: "patient", tabIndex: -1 }, title),
    element("p", { className: "tone-note" }, byline),
    sections.map(({ heading, level, blocks }) =>
      element("section", {}, element(`h${depth + level}`, { className: `level-${level}` }, heading), blocks.map(laidOut))));
}
