// A label task on a patient's page. See RENDERERS in panel.js.
"use strict";

const SCORE_NAMES = { score: "log odds (0 is average)", score_sd: "their standard deviation" };

RENDERERS.label = {
  outcomeRows: (cohort) => Object.keys(cohort.labels).map((label) => [
    label,
    ({ patients, labels }) => (patients ? percent((new Map(Object.entries(labels)).get(label) ?? 0) / patients) : ""),
  ]),
  figure: () => null,
  describe(name, value, cohort, { label }) {
    if (name.startsWith("prob_")) return [`probability of ${name.slice(5)}`, label == null ? "withheld" : percent(value)];
    if (label == null && name === "label") return [name, "withheld; log odds are for the last class"];
    return [SCORE_NAMES[name] ?? name, value];
  },
  opinion: { heading: "support", show: (share) => (share == null ? null : percent(share)) },
  explained: "the log odds of this label",
  colourBy: "label",
};
