// A continuous task on a patient's page. See RENDERERS in panel.js.
"use strict";

const VALUE_NAMES = { value: "value", lower: "90% interval from", upper: "to", score: "against the average patient" };

function boxes(near, cohort) {
  const x = (value) => 70 + (170 * (value - cohort.least)) / (cohort.greatest - cohort.least);
  const box = (own, y, name, stroke) => [
    svg("text", { x: 64, y: y + 4, fill: stroke, "text-anchor": "end" }, name),
    svg("path", {
      d: `M${x(own.least)},${y}H${x(own.lower_quartile)}m0,-9H${x(own.upper_quartile)}v18H${x(own.lower_quartile)}z` +
        `M${x(own.median)},${y - 9}v18M${x(own.upper_quartile)},${y}H${x(own.greatest)}`,
      stroke, fill: "none", "stroke-width": 2,
    }),
  ];
  const tick = (value, anchor) => svg("text", { x: x(value), y: 82, fill: "#57606a", "text-anchor": anchor }, number(value));
  return svg(
    "svg",
    { viewBox: "0 0 250 90", role: "img", "aria-label": "Range, quartiles and median of the neighbours and of the cohort" },
    svg("path", { d: "M70,68H240", stroke: "#d0d7de" }),
    ...(near.patients ? box(near, 18, "neighbours", COLOURS[0]) : []), ...box(cohort, 48, "cohort", GREY),
    tick(cohort.least, "start"), tick(cohort.greatest, "end"),
  );
}

RENDERERS.value = {
  outcomeRows: () => [
    ["median", (summary) => summary.median],
    ["middle half", (summary) => (summary.patients ? `${number(summary.lower_quartile)} to ${number(summary.upper_quartile)}` : "")],
  ],
  figure: (near, cohort) => (cohort.greatest > cohort.least ? boxes(near, cohort) : null),
  describe: (name, value, cohort, prediction) => [VALUE_NAMES[name] ?? name, value ?? (prediction.value == null ? "withheld" : "unknown")],
  opinion: { heading: "against the average", show: (score) => score },
  explained: "the value, against the average patient",
  colourBy: "score",
};
