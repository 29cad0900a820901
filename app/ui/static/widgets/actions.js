// Small controls that do one thing.

import { call, go } from "../core/api.js";
import { copyOnClick, onSubmit } from "../core/dom.js";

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
