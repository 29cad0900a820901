// Small controls that do one thing.

import { call, go } from "../core/api.js";
import { attempt, copyOnClick, element, onSubmit, progressBar } from "../core/dom.js";

/** Ask `question`, make one call, and open the page `then`, or this one again. */
export function action(form, { question, method, route, json, then }) {
  onSubmit(form, async () => {
    if (!confirm(question)) return;
    await call(route, { method, json });
    await go(then);
  });
}

/** Arrow keys change a closed select at each press, so the keyboard sends the form with its button. */
export function submitOnChoice(form) {
  let byKeyboard = false;
  form.addEventListener("keydown", () => (byKeyboard = true));
  form.addEventListener("pointerdown", () => (byKeyboard = false));
  form.addEventListener("change", ({ target }) => byKeyboard || !target.options || form.requestSubmit());
}

export const copyText = (widget) =>
  copyOnClick(widget.querySelector("[data-copy]"), widget.querySelector("pre"));

/** For files that a link cannot ask for, or whose refusal should stand on the page. */
export function download(widget) {
  for (const control of widget.querySelectorAll("[data-route]")) {
    const { route, accept = "*/*", file } = control.dataset;
    const fetchFile = async (show) => {
      show(progressBar(`Making ${file}`));
      const href = URL.createObjectURL(await (await call(route, { headers: { Accept: accept } })).blob());
      element("a", { href, download: file }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
      show();
    };
    control.addEventListener("click", () => attempt(widget, fetchFile));
  }
}
