// A form that starts a job and follows it to its end, through lost replies and reloads, without starting it twice.

import { callJson, checkedName, go, Problem, ROOT } from "./api.js";
import { attempt, button, element, note, onSubmit, progressBar } from "./dom.js";
import { load, save } from "./drafts.js";

const POLL_MILLISECONDS = [100, 1000];
const PAGES = {
  fit: (result) => `/ui/featurizers/${result.featurizer}@${result.version}`,
  evaluation: (result) => `/ui/evaluations/${result.id}`,
  snapshot: (result) => `/ui/datasets/${result.id}`,
};

const isActive = (job) => job.status === "queued" || job.status === "running";
const pause = (milliseconds) => new Promise((resume) => setTimeout(resume, milliseconds));

export const fitRequest = (name, dataset, spec) => ({
  route: `/v1/featurizers/${checkedName(name, "featurizer")}/fit`,
  fields: { dataset, spec },
});

/**
 * `request(show)` gives a `route` with form `fields` or `json`. When the job succeeds its result is opened,
 * with `query`. `key` names this form in the browser's storage.
 */
export function jobForm(form, key, request, { query = "", onFailure } = {}) {
  let pending = load(`job ${key}`) ?? {};
  const keep = (state) => save(`job ${key}`, (pending = state));

  async function start({ route, fields, json }) {
    const asked = JSON.stringify([route, fields, json]);
    // The service gives the first job again for the same Idempotency-Key.
    if (pending.asked !== asked) keep({ asked, token: crypto.getRandomValues(new Uint32Array(4)).join("-") });
    const body = fields && new FormData();
    for (const [name, value] of Object.entries(fields ?? {})) body.append(name, value);
    const headers = { Prefer: "respond-async", "Idempotency-Key": pending.token };
    try {
      const job = await callJson(route, { method: "POST", headers, body, json });
      keep({ id: job.id });
      return job;
    } catch (error) {
      if (error.inDoubt) error.message += " You can press the button again: it will not be done twice.";
      else keep({});
      throw error;
    }
  }

  async function finish(first, show) {
    const job = await follow(first, show).finally(() => keep({}));
    if (job.status === "succeeded") return go(PAGES[job.kind](job.result) + query);
    if (job.status === "cancelled") return show(note("warn", "Cancelled. Nothing was stored."));
    throw new Problem(job.error);
  }

  const reporting = (work) => (show) =>
    work(show).catch((error) => {
      onFailure?.(error);
      throw Object.assign(error, { ofJob: true });
    });

  async function resume(show) {
    const job = await poll(pending.id).catch(() => ({}));
    if (!job || isActive(job)) return finish(job ?? { id: pending.id, status: "queued" }, show);
    keep({});
    if (job.status === "failed") throw new Problem(job.error);
    if (job.status !== "succeeded") return;
    const link = element("a", { href: ROOT + PAGES[job.kind](job.result) + query }, "Open its result.");
    show(note("good", `The ${job.kind} that you started here has finished. `, link));
  }

  onSubmit(
    form,
    reporting(async (show) => {
      show(progressBar("Starting"));
      await finish(await start(await request(show)), show);
    }),
  );
  if (pending.id) attempt(form, reporting(resume));
}

/** The job, or null if the service gave no news of it. */
const poll = (id) =>
  callJson(`/v1/jobs/${id}`).catch((error) =>
    error.code === "job_not_found" ? Promise.reject(error) : null,
  );

async function follow(job, show) {
  const bar = progressBar("");
  const [progress, caption] = bar.children;
  const cancel = button("Cancel", () =>
    callJson(`/v1/jobs/${job.id}/cancel`, { method: "POST" }).catch(
      () => (cancel.textContent = "Cancel again"),
    ),
  );
  bar.append(cancel, element("a", { href: `${ROOT}/ui/jobs#job-${job.id}` }, "All jobs"));
  show(bar);
  let [wait, longest] = POLL_MILLISECONDS;
  for (let news = job; isActive(job); job = news ?? job) {
    progress.value = job.progress ?? 0;
    if (!news)
      caption.textContent = "No answer from the service just now. The job goes on, and we keep asking.";
    else caption.textContent = job.status === "queued" ? "Waiting for a worker" : (job.stage ?? "Working");
    await pause((wait = Math.min(wait * 1.2, longest)));
    news = await poll(job.id);
  }
  return job;
}
