// Brings the page to life: an element with data-widget="name" is handed to that function.

import { promote, rollBack } from "./aliases.js";
import { chart } from "./charts.js";
import { example, fit, upload } from "./fitting.js";
import { sendRows, tryRow } from "./rows.js";

const submitOnChange = (form) => form.addEventListener("change", () => form.requestSubmit());

const WIDGETS = { chart, example, fit, promote, rollBack, sendRows, submitOnChange, tryRow, upload };

function mount(root) {
  for (const widget of root.querySelectorAll("[data-widget]")) {
    WIDGETS[widget.dataset.widget](widget, JSON.parse(widget.dataset.with ?? "{}"));
  }
}

document.addEventListener("rendered", (event) => mount(event.target));
mount(document.body);
