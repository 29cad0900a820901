// Brings the page to life: an element with data-widget="name" is handed to the function of that name.

import { labelCells } from "./core/tables.js";
import { editor } from "./editor/editor.js";
import { evaluate } from "./editor/evaluate.js";
import { action, copyText, submitOnChoice } from "./widgets/actions.js";
import { promote, requireTags, setTag } from "./widgets/aliases.js";
import { chart } from "./widgets/charts.js";
import { download, sqlExport } from "./widgets/exports.js";
import { liveJobs } from "./widgets/live_jobs.js";
import { rowForm } from "./widgets/row_form.js";
import { latePart, sendRows } from "./widgets/rows.js";
import { example, makeVersion, snapshot, upload } from "./widgets/uploads.js";

const WIDGETS = {
  action,
  chart,
  copyText,
  download,
  editor,
  evaluate,
  example,
  latePart,
  liveJobs,
  makeVersion,
  promote,
  requireTags,
  rowForm,
  sendRows,
  setTag,
  snapshot,
  sqlExport,
  submitOnChoice,
  upload,
};

function mount(root) {
  for (const widget of root.querySelectorAll("[data-widget]")) {
    WIDGETS[widget.dataset.widget](widget, JSON.parse(widget.dataset.with ?? "{}"));
  }
  labelCells();
}

document.addEventListener("rendered", (event) => mount(event.target));
mount(document.body);

// A page that Back brings out of the browser's memory would show old aliases and half-done forms.
addEventListener("pageshow", (event) => event.persisted && location.reload());
