// A task with competing risks on a patient's page. See RENDERERS in panel.js, and `curves` in survival.js.
"use strict";

const INCIDENCE_NAMES = { incidence: "event by", competing: "competing event by", event_free: "neither by" };
const HAZARD_NAMES = {
  risk: "risk (0 is average)",
  risk_sd_lacking: "its standard deviation from lacking inputs",
  log_hazard: "log hazard ratio of the event",
  log_hazard_competing: "and of a competing event",
};

RENDERERS.competing = {
  outcomeRows: (cohort) => [
    ["events", (summary) => String(summary.events)],
    ["competing events", (summary) => String(summary.competing)],
    ...Object.keys(cohort.at).map((time) => [`incidence at ${time}`, (summary) => percent(summary.at[time])]),
  ],
  figure: (near, cohort) => (cohort.curve.length ? curves(near, cohort, "Aalen–Johansen curves of cumulative incidence", 0) : null),
  describe(name, value, { unit }, { time_lost }) {
    const [, share, time] = name.match(/^(incidence|competing|event_free)_(.*)/) ?? [];
    if (share) return [`${INCIDENCE_NAMES[share]} ${time} ${unit ?? ""}`, time_lost == null ? "withheld" : percent(value)];
    if (name === "time_lost") return ["mean time lost to the event", value == null ? "withheld" : `${number(value)} ${unit ?? ""}`];
    return name in HAZARD_NAMES ? [HAZARD_NAMES[name], value] : null;
  },
  opinion: { heading: "risk", show: (risk) => risk },
  explained: "the risk",
  colourBy: "risk",
};
