// Building elements. Text is only ever appended as text, so nothing that a user wrote can become markup.

export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

export function note(tone, text, more = []) {
  const made = element("div", `note ${tone}`, text);
  if (more.length) made.append(element("ul", "", ...more.map((each) => element("li", "", each))));
  made.setAttribute("role", tone === "bad" ? "alert" : "status");
  return made;
}

/** Run an action with the widget's controls off, and show its failure in the widget's status area. */
export async function attempt(widget, action) {
  const status = widget.querySelector("[data-status]");
  const controls = widget.querySelectorAll("button, input[type=file]");
  const show = (...children) => {
    status.replaceChildren(...children);
    status.hidden = !children.length;
  };
  controls.forEach((each) => (each.disabled = true));
  show();
  try {
    await action(show);
  } catch (error) {
    show(note("bad", error.message, error.others?.slice(0, 5)));
  } finally {
    controls.forEach((each) => (each.disabled = false));
  }
}

/** A bar with a caption. Without a share it shows that something is going on. */
export function progressBar(caption, share) {
  const bar = element("progress", "");
  if (share !== undefined) bar.value = share;
  return element("div", "row", bar, element("span", "muted", caption));
}

export function onSubmit(form, action) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    attempt(form, action);
  });
}

/** Call `action` with each file that is dropped on the widget or chosen in it. */
export function onFile(widget, action) {
  const zone = widget.querySelector(".drop");
  const input = zone.querySelector("input");
  const take = (file) => file && !input.disabled && attempt(widget, (show) => action(file, show));
  input.addEventListener("change", () => {
    take(input.files[0]);
    input.value = "";
  });
  for (const type of ["dragover", "dragleave", "drop"]) {
    zone.addEventListener(type, (event) => {
      event.preventDefault();
      zone.classList.toggle("over", type === "dragover");
      if (type === "drop") take(event.dataTransfer.files[0]);
    });
  }
}
