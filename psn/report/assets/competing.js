// The figure of a task with competing risks on a patient's page. See FIGURES in panel.js, and survival.js.
"use strict";

FIGURES.competing = (task) => curveFigure(task, "incidence", 0);
