// Each move names the version that the page showed, so a page that is out of date changes nothing.

import { call } from "./api.js";
import { onSubmit } from "./dom.js";

const route = (name, alias) => `/v1/featurizers/${name}/aliases/${encodeURIComponent(alias)}`;

export function promote(form, { name, aliases }) {
  onSubmit(form, async () => {
    const alias = form.elements.alias.value.trim();
    const version = Number(form.elements.version.value);
    const current = Object.hasOwn(aliases, alias) ? aliases[alias] : 0;
    const moves = current && current !== version;
    if (moves && !confirm(`Move ${name}@${alias} from version ${current} to version ${version}?`)) return;
    await call(route(name, alias), { method: "PUT", json: { version, expected_version: current } });
    location.reload();
  });
}

export function rollBack(form, { name, alias, version }) {
  onSubmit(form, async () => {
    if (!confirm(`Move ${name}@${alias} back from version ${version} to the one before?`)) return;
    await call(`${route(name, alias)}/rollback`, { method: "POST", json: { expected_version: version } });
    location.reload();
  });
}
