// From a file or a source to a dataset, and the forms that fit with one press.

import { call, callJson, go } from "../core/api.js";
import { onFile, optionsOf, progressBar } from "../core/dom.js";
import { remember } from "../core/drafts.js";
import { fitRequest, jobForm } from "../core/jobs.js";
import { parseValue } from "../editor/values.js";

function store(file, show, options = []) {
  show(progressBar(`Reading ${file.name}`));
  const body = new FormData();
  for (const [name, value] of options) body.append(name, value);
  body.append("file", file);
  return callJson("/v1/datasets", { method: "POST", body });
}

/** `base` is the version to refit on the file. */
export function upload(widget, { base }) {
  onFile(widget, async (file, show) => {
    const dataset = await store(file, show, optionsOf(widget));
    await go(`/ui/datasets/${dataset.id}${base ? `?from=${base}` : ""}`);
  });
}

export function snapshot(form, { base }) {
  const { source, table, columns, path } = form.elements;
  const key = `snapshot ${base ?? ""}`;
  const kind = () => source.selectedOptions[0].dataset.kind;

  function showFields() {
    for (const label of form.querySelectorAll("[data-for]"))
      label.hidden = label.control.disabled = label.dataset.for !== kind();
  }

  function request() {
    const names = parseValue(columns.value, { type: "array", items: { type: "string" } });
    return {
      route: `/v1/sources/${source.value}/datasets?${new URLSearchParams(optionsOf(form))}`,
      json: kind() === "s3" ? { path: path.value.trim() } : { table: table.value.trim(), columns: names },
    };
  }

  remember(form, key);
  source.addEventListener("change", showFields);
  showFields();
  jobForm(form, key, request, { query: base ? `?from=${base}` : "" });
}

export function example(form, { name, spec }) {
  let dataset;
  jobForm(form, "example", async (show) => {
    dataset ??= await store(new File([await (await call("/ui/example.csv")).blob()], "wine.csv"), show);
    return fitRequest(name, dataset.id, spec);
  });
}

export function makeVersion(form, { evaluation, candidate, dataset, spec }) {
  const key = `${evaluation} ${candidate}`;
  remember(form, key);
  jobForm(form, key, () => fitRequest(form.elements.name.value, dataset, spec));
}
