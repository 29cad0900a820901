// A version for use elsewhere. A script fetches each export, so that a refusal stands on the page.

import { call } from "../core/api.js";
import { attempt, copyOnClick, element, fill, onSubmit, optionsOf, progressBar } from "../core/dom.js";
import { remember } from "../core/drafts.js";

const SHOWN_CHARACTERS = 100_000; // laying out megabytes of text would freeze the page

function saveAs(file, blob) {
  const href = URL.createObjectURL(blob);
  element("a", { href, download: file }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export function download(widget) {
  for (const control of widget.querySelectorAll("[data-route]")) {
    const { route, accept = "*/*", file } = control.dataset;
    const fetchFile = async (show) => {
      show(progressBar(`Making ${file}`));
      saveAs(file, await (await call(route, { headers: { Accept: accept } })).blob());
      show();
    };
    control.addEventListener("click", () => attempt(widget, fetchFile));
  }
}

/** The options are kept for all versions of the featurizer `name`. */
export function sqlExport(form, { route, name, stem }) {
  const part = (each) => form.querySelector(`[data-${each}]`);
  const shown = form.querySelector("pre");
  const address = () => `${route}?${new URLSearchParams(optionsOf(form))}`;

  remember(form, `sql ${name}`);
  copyOnClick(part("copy"), shown);
  form.addEventListener("input", () => {
    part("result").hidden = true;
    fill(part("status"));
  });
  onSubmit(form, async (show) => {
    const asked = address();
    part("result").hidden = true;
    show(progressBar("Writing the query"));
    const query = await (await call(asked, { headers: { Accept: "*/*" } })).text();
    show();
    if (asked !== address()) return; // an option was edited meanwhile
    const isWhole = query.length <= SHOWN_CHARACTERS;
    shown.textContent = query.slice(0, SHOWN_CHARACTERS);
    [part("result").hidden, part("copy").hidden, part("cut").hidden] = [false, !isWhole, isWhole];
    part("save").onclick = () => saveAs(`${stem}-${form.elements.dialect.value}.sql`, new Blob([query]));
  });
}
