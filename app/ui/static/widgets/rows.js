// Sending a file of rows to a version. The service renders the result.

import { call } from "../core/api.js";
import { attempt, onFile, optionsOf, progressBar, showPart } from "../core/dom.js";
import { remember } from "../core/drafts.js";

/** With `preload`, the same address first gives the result for the training rows. */
export function sendRows(widget, { to, query = {}, preload }) {
  const result = widget.querySelector("[data-result]");

  async function display(caption, options, request, show) {
    show(progressBar(caption));
    showPart(result, "");
    const address = `${to}?${new URLSearchParams([...Object.entries(query), ...options])}`;
    showPart(result, await (await call(address, request)).text());
    show();
  }

  remember(widget, to);
  onFile(widget, (file, show) =>
    display(`Reading ${file.name}`, optionsOf(widget), { method: "POST", body: file }, show),
  );
  if (preload) attempt(widget, (show) => display("Reading the training data", [], {}, show));
}
