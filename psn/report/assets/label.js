// A label task has no figure on a patient's page: its table holds the shares. See FIGURES in panel.js.
"use strict";

FIGURES.label = () => null;
