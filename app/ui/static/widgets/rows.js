// Parts of a version's pages that the service renders from rows: a file's, or those it has served.

import { call } from "../core/api.js";
import { attempt, onFile, optionsOf, progressBar, showPart } from "../core/dom.js";
import { remember } from "../core/drafts.js";

/** A part that the page does not wait for, and can do without. */
export function latePart(widget, { address }) {
  const result = widget.querySelector("[data-result]");
  attempt(widget, async () => {
    const reply = await call(address).finally(() => showPart(result, ""));
    showPart(result, await reply.text());
  });
}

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
