// A continuous task's figure on a patient's page. See FIGURES in panel.js.
"use strict";

FIGURES.value = ({ labels, near, cohort, prediction }) => {
  const { value, lower, upper } = labels.patient ? prediction : {};
  const ends = [cohort.least, cohort.greatest, value, lower, upper].filter((end) => end != null);
  const low = Math.min(...ends), high = Math.max(...ends);
  if (!(high > low)) return null;
  const x = (at) => 20 + (320 * (at - low)) / (high - low);
  const box = (name, { least, lower_quartile: left, median, upper_quartile: right, greatest }, y) => svgSeries(name,
    `M${x(least)},${y}H${x(left)}m0,-9H${x(right)}v18H${x(left)}zM${x(median)},${y - 9}v18M${x(right)},${y}H${x(greatest)}`);
  const drawn = [...axis(low, high, x, 92, labels.x), box("cohort", cohort, 72)];
  if (labels.neighbours) drawn.push(box("neighbours", near, 42));
  if (labels.patient) {
    drawn.push(svgSeries("patient", `M${x(lower ?? value)},14H${x(upper ?? value)}`));
    drawn.push(svg("circle", { cx: x(value), cy: 14, r: 6, fill: SERIES.patient.stroke }));
  }
  return svg("svg", { viewBox: "0 0 360 134" }, ...drawn);
};
