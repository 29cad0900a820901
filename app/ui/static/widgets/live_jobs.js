// Keeps the list of jobs current. Only the cells that changed are replaced, so a button keeps its focus.

const MILLISECONDS = { active: 1000, idle: 10_000 };

export function liveJobs(widget) {
  const [list, away] = ["[data-list]", "[data-away]"].map((each) => widget.querySelector(each));
  const rows = (root) => [...root.querySelectorAll("tr[id]")];
  const ids = (root) =>
    rows(root)
      .map((row) => row.id)
      .join();
  let shown = list.cloneNode(true); // as the service sent it, without what scripts have changed since

  function replace(target, source) {
    target.replaceChildren(...source.cloneNode(true).childNodes);
    target.dispatchEvent(new Event("rendered", { bubbles: true }));
  }

  async function update() {
    const response = await fetch(location.origin + location.pathname + location.search);
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    const fresh = document.importNode(page.querySelector("[data-list]"), true);
    if (ids(fresh) !== ids(shown)) replace(list, fresh);
    else {
      const [live, before, after] = [list, shown, fresh].map((each) => each.querySelectorAll("td"));
      after.forEach((cell, at) => cell.isEqualNode(before[at]) || replace(live[at], cell));
    }
    shown = fresh;
  }

  function next() {
    const tick = async () => {
      if (!document.hidden)
        away.hidden = await update().then(
          () => true,
          () => false,
        );
      next();
    };
    setTimeout(tick, MILLISECONDS[shown.querySelector("[data-active]") ? "active" : "idle"]);
  }

  next();
}
