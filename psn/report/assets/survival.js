// A survival task's figure on a patient's page. See FIGURES in panel.js.
"use strict";

// `column` is the patient's curve, and the start of its columns at the horizons. `start` is every curve's first value.
function curveFigure({ labels, near, cohort, prediction, curves }, column, start) {
  const end = Math.max(cohort.curve.at(-1)[0], labels.patient && curves ? curves.time.at(-1) : 0);
  if (!(end > 0)) return null;
  const x = (time) => 56 + (288 * time) / end, y = (share) => 170 - 160 * share;
  const steps = (name, { curve }) => svgSeries(name, `M${x(0)},${y(start)}${curve.map(([time, share]) => `H${x(time)}V${y(share)}`).join("")}`);
  const drawn = [0, 0.25, 0.5, 0.75, 1].flatMap((share) => [svgRule(`M56,${y(share)}H344`, "#e3e7eb"), svgText(51, y(share) + 4, `${100 * share}%`, "end")]);
  drawn.push(...axis(0, end, x, 170, labels.x), svgText(-90, 11, labels.y, "middle", { transform: "rotate(-90)" }), steps("cohort", cohort));
  if (labels.neighbours) drawn.push(steps("neighbours", near));
  if (labels.patient && curves) {
    const last = curves[column].length - 1;  // the times are evenly spaced from 0
    drawn.push(svgSeries("patient", `M${curves[column].map((share, at) => `${x((curves.time.at(-1) * at) / last)},${y(share)}`).join("L")}`));
  }
  // The figures of the table, which are all that a store of format 1 has of the patient's curve.
  for (const time of labels.patient ? Object.keys(cohort.at) : []) {
    const share = prediction[`${column}_${time}`];
    if (share != null) drawn.push(svg("circle", { cx: x(Number(time)), cy: y(share), r: 4.5, fill: SERIES.patient.stroke, class: "patient" }));
  }
  return svg("svg", { viewBox: "0 0 360 212" }, ...drawn);
}

FIGURES.survival = (task) => curveFigure(task, "survival", 1);
