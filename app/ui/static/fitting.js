// From a file to a version: upload, then a fit job that is watched until it ends.

import { call, callJson, Problem } from "./api.js";
import { onFile, onSubmit, progressBar } from "./dom.js";

const POLL_MILLISECONDS = 250;

function store(file, show, options = []) {
  show(progressBar(`Reading ${file.name}`));
  const body = new FormData();
  for (const [name, value] of options) if (value) body.append(name, value);
  body.append("file", file);
  return callJson("/v1/datasets", { method: "POST", body });
}

async function fitAndOpen(name, dataset, spec, show) {
  show(progressBar("Starting", 0));
  const body = new FormData();
  body.append("dataset", dataset);
  body.append("spec", spec);
  const request = { method: "POST", body, headers: { Prefer: "respond-async" } };
  let job = await callJson(`/v1/featurizers/${encodeURIComponent(name)}/fit`, request);
  while (job.status === "queued" || job.status === "running") {
    show(
      progressBar(job.status === "queued" ? "Waiting for a worker" : (job.stage ?? "Fitting"), job.progress),
    );
    await new Promise((resume) => setTimeout(resume, POLL_MILLISECONDS));
    job = await callJson(`/v1/jobs/${job.id}`);
  }
  if (job.status !== "succeeded") throw new Problem(job.error ?? { detail: "The fit was cancelled." });
  show(progressBar("Done", 1));
  location.assign(`/ui/featurizers/${job.result.featurizer}@${job.result.version}`);
}

export function upload(widget) {
  onFile(widget, async (file, show) => {
    const dataset = await store(file, show, new FormData(widget.querySelector("form")));
    location.assign(`/ui/datasets/${dataset.id}`);
  });
}

export function fit(form, { dataset }) {
  onSubmit(form, (show) => fitAndOpen(form.elements.name.value, dataset, form.elements.spec.value, show));
}

export function example(form, { name, spec }) {
  onSubmit(form, async (show) => {
    show(progressBar("Fetching the example"));
    const rows = await (await call("/ui/example.csv")).blob();
    const dataset = await store(new File([rows], "wine.csv"), show);
    await fitAndOpen(name, dataset.id, spec, show);
  });
}
