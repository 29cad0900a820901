// Building elements. Text is only ever appended as text, so nothing that a user wrote can become markup.

// Refusals which mean that someone else changed what the page shows.
const OUT_OF_DATE = [
  "alias_conflict",
  "alias_not_found",
  "dataset_not_found",
  "job_finished",
  "nothing_to_roll_back",
  "tag_not_found",
  "version_deleted",
  "version_in_use",
];

/** `properties` is a class name, or an object of the element's properties. */
export function element(tag, properties, ...children) {
  const made = document.createElement(tag);
  Object.assign(made, typeof properties === "string" ? { className: properties } : properties);
  made.append(...children);
  return made;
}

export const button = (text, onclick, ariaLabel = null) =>
  element("button", { type: "button", onclick, ariaLabel }, text);

export function note(tone, ...children) {
  const made = element("div", `note ${tone}`, ...children);
  made.setAttribute("role", tone === "bad" ? "alert" : "status");
  return made;
}

export function problemNote(error) {
  const others = (error.errors ?? [])
    .map((each) => each.detail)
    .filter((each) => !error.message.includes(each));
  const listed = others.slice(0, 5).map((each) => element("li", "", each));
  return note("bad", error.message, ...(listed.length ? [element("ul", "", ...listed)] : []));
}

/** Put these in an area, which is hidden while it is empty. */
export function fill(area, ...children) {
  area.replaceChildren(...children);
  area.hidden = !children.length;
}

/** Show a part that the service has rendered. Its templates have escaped the text. */
export function showPart(area, html) {
  area.querySelectorAll(".js-plotly-plot").forEach((chart) => window.Plotly.purge(chart));
  area.innerHTML = html;
  area.dispatchEvent(new Event("rendered", { bubbles: true }));
}

/** Run one action of a widget at a time, and show its failure in the widget's status area. */
export async function attempt(widget, action) {
  if (widget.ariaBusy) return;
  const show = (...children) => fill(widget.querySelector("[data-status]"), ...children);
  // Not `disabled`, which would take the keyboard's focus away.
  const buttons = widget.querySelectorAll("button:not([type=button])");
  const setBusy = (busy) => {
    widget.ariaBusy = busy;
    buttons.forEach((each) => (each.ariaDisabled = busy));
  };
  setBusy("true");
  show();
  try {
    await action(show);
  } catch (error) {
    const text = "This page is out of date: what it shows has been changed since. Nothing was done. ";
    const reload = button("Reload", () => location.reload());
    show(OUT_OF_DATE.includes(error.code) && !error.ofJob ? note("bad", text, reload) : problemNote(error));
  } finally {
    setBusy(null);
  }
}

/** A bar that shows that something is going on. */
export const progressBar = (caption) =>
  element("div", "row", element("progress", { ariaLabel: "Progress" }), element("span", "muted", caption));

export function onSubmit(form, action) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    attempt(form, action);
  });
}

/** The reader's options that are set in a widget, as pairs. */
export const optionsOf = (widget) =>
  [...widget.querySelectorAll("[data-options] [name]")]
    .filter((each) => each.value)
    .map((each) => [each.name, each.value]);

/** Call `action` with each file that is dropped on the widget or chosen in it, and again if its options are sent. */
export function onFile(widget, action) {
  const [zone, input, options, again] = [".drop", ".drop input", "details", "[data-again]"].map((each) =>
    widget.querySelector(each),
  );
  let last;
  function take(file) {
    if (!file) return;
    attempt(widget, async (show) => {
      [last, again.hidden] = [file, false];
      await action(file, show).catch((error) => {
        options.open = true;
        throw error;
      });
    });
  }
  input.addEventListener("change", () => {
    take(input.files[0]);
    input.value = "";
  });
  options.addEventListener("submit", (event) => {
    event.preventDefault();
    take(last);
  });
  for (const type of ["dragover", "dragleave", "drop"]) {
    zone.addEventListener(type, (event) => {
      event.preventDefault();
      zone.classList.toggle("over", type === "dragover");
      if (type === "drop") take(event.dataTransfer.files[0]);
    });
  }
}

export function copyOnClick(control, source) {
  const label = control.textContent;
  control.addEventListener("click", async () => {
    getSelection().selectAllChildren(source);
    // Browsers have no clipboard for plain HTTP to another host. The selection is then there to copy.
    const copied = await navigator.clipboard?.writeText(source.textContent).then(
      () => true,
      () => false,
    );
    control.textContent = copied ? "Copied" : "Selected";
    setTimeout(() => (control.textContent = label), 2000);
  });
}
