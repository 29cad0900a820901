// Writes a spec as YAML. Reading it is left to the service, so that it is read as a fit will read it.

import { isObject } from "./values.js";

const BARE = /^[A-Za-z_][\w-]*$/;
const RESERVED = /^(null|true|false|yes|no|on|off|y|n)$/i;
const UNPRINTABLE = /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g;
// A comment starts at a # that is outside quotes and follows a space.
const COMMENT = /^(?:"(?:\\.|[^"\\])*"|'[^']*'|(?<=\S)#|[^"'#])*(#.*)$/;

function inline(value) {
  if (Array.isArray(value)) return `[${value.map(inline).join(", ")}]`;
  if (isObject(value)) return `{${Object.entries(value).map(member).join(", ")}}`;
  if (typeof value === "string" && BARE.test(value) && !RESERVED.test(value)) return value;
  const escaped = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(value).replace(UNPRINTABLE, escaped);
}

const member = ([key, value]) => `${inline(key)}: ${inline(value)}`;
const hasKeys = (value) => isObject(value) && Object.keys(value).length > 0;

function block(mapping) {
  return Object.entries(mapping).flatMap(([key, value]) => {
    const heading = `${inline(key)}:`;
    if (hasKeys(value)) return [heading, ...block(value).map((line) => `  ${line}`)];
    if (!Array.isArray(value) || !value.length || !value.every(hasKeys)) return [member([key, value])];
    return [
      heading,
      ...value.flatMap((each) => block(each).map((line, at) => `  ${at ? " " : "-"} ${line}`)),
    ];
  });
}

/** The steps come last. The comments of the text that this replaces are kept, at the top. */
export function toYaml({ steps, ...rest }, replaced = "") {
  const commented = replaced.split("\n").filter((line) => line.includes("#"));
  const comments = commented.flatMap((line) => line.match(COMMENT)?.[1] ?? []);
  const lines = block(steps === undefined ? rest : { ...rest, steps });
  return [...comments, ...(lines.length || !comments.length ? lines : ["{}"])]
    .map((line) => `${line}\n`)
    .join("");
}
