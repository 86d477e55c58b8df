// A survival task on a patient's page. See RENDERERS in panel.js.
"use strict";

function curves(near, cohort, name = "Kaplan–Meier curves", start = 1) {
  const end = cohort.curve.at(-1)[0];
  const steps = ({ curve }, stroke) => {
    const path = curve.map(([time, share]) => `H${35 + (210 * time) / end}V${120 - 110 * share}`).join("");
    return svg("path", { d: `M35,${120 - 110 * start}${path}`, stroke, fill: "none", "stroke-width": 2 });
  };
  const label = (x, y, text, fill = "#57606a") => svg("text", { x, y, fill, "text-anchor": "end" }, text);
  return svg(
    "svg",
    { viewBox: "0 0 250 140", role: "img", "aria-label": `${name} of the neighbours and of the cohort` },
    svg("path", { d: "M35,10V120H245", stroke: "#d0d7de", fill: "none" }),
    steps(cohort, GREY), steps(near, COLOURS[0]),
    label(31, 14, "100%"), label(31, 122, "0"), label(245, 134, `${number(end)} ${cohort.unit ?? ""}`),
    label(100, 134, "neighbours", COLOURS[0]), label(145, 134, "cohort"),
  );
}

RENDERERS.survival = {
  outcomeRows: (cohort) => [
    ["events", (summary) => String(summary.events)],
    [`median ${cohort.unit ?? "time"}`, (summary) => summary.median ?? (summary.patients ? "not reached" : "")],
    ...Object.keys(cohort.at).map((time) => [`event-free at ${time}`, (summary) => percent(summary.at[time])]),
  ],
  figure: (near, cohort) => (cohort.curve.length ? curves(near, cohort) : null),
  describe(name, value, { unit }, { time_lower }) {
    if (time_lower == null && !name.startsWith("risk")) return [name.replace("survival_", "event-free at ").replace("_", " "), "withheld"];
    if (name === "time") return ["median time", value == null ? "not reached" : `${number(value)} ${unit ?? ""}`];
    if (name === "time_lower") return ["90% outlive", `${shown(value)} ${unit ?? ""}`];
    if (name === "risk") return ["risk (0 is average)", value];
    if (name === "risk_sd") return ["standard deviation of the risk", value];
    if (name === "risk_sd_lacking") return ["of that, from lacking inputs", value];
    return name.startsWith("survival_") ? [`event-free at ${name.slice(9)}`, percent(value)] : [name, value];
  },
  opinion: { heading: "risk", show: (risk) => risk },
  explained: "the risk",
  colourBy: "risk",
};
