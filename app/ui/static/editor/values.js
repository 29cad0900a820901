// Between a spec's value and the text of its field, guided by the value's JSON Schema.

const NUMBER = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;

export const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);
export const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value);

/** The object with one key set in its place, or without the key if the value is undefined. */
export const withKey = (object, key, value) =>
  Object.fromEntries(
    [...new Map(Object.entries(object)).set(key, value)].filter(([, each]) => each !== undefined),
  );

/** The plain schemas that a value may follow. References to other models are left as anything. */
export const choicesOf = (schema) => (schema?.anyOf ? schema.anyOf.flatMap(choicesOf) : [schema ?? {}]);

const ofType = (schema, ...types) => choicesOf(schema).filter((each) => types.includes(each.type));
const takesAnything = (schema) => choicesOf(schema).some((each) => !each.type);
export const wordsOf = (schema) =>
  choicesOf(schema).flatMap((each) => each.enum ?? ("const" in each ? [each.const] : []));
export const takes = (schema, ...types) => ofType(schema, ...types).length > 0;
const takesFreeText = (schema) => ofType(schema, "string").some((each) => !wordsOf(each).length);

function asJson(text) {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Text that fits no choice stays text, and the service says what is wrong with it. */
export function parseValue(typed, schema) {
  const text = typed.trim();
  if (text === "") return undefined;
  if (wordsOf(schema).includes(text)) return text;
  if (choicesOf(schema).every((each) => ["string", "null"].includes(each.type))) {
    return typeof asJson(text) === "string" ? asJson(text) : text;
  }
  if (/^["[{]/.test(text) && asJson(text) !== undefined) return asJson(text);
  const loose = takesAnything(schema);
  if (text === "null" && (loose || takes(schema, "null"))) return null;
  if (/^(true|false)$/.test(text) && (loose || takes(schema, "boolean"))) return text === "true";
  // Where text is allowed too, 007 and 1.10 are names.
  const number = NUMBER.test(text) && !(Math.abs(text) > Number.MAX_SAFE_INTEGER && !/[.e]/i.test(text));
  const isName = (loose || takesFreeText(schema)) && String(Number(text)) !== text;
  if (number && !isName && Number.isFinite(+text) && (loose || takes(schema, "number", "integer")))
    return +text;
  const [mapping] = ofType(schema, "object");
  const [list] = ofType(schema, "array");
  if (mapping && (!list || /:\s/.test(text))) return parseMapping(text, mapping) ?? text;
  if (list && (!takesFreeText(schema) || text.includes(","))) {
    const items = text.split(/[,\n]/).filter((each) => each.trim());
    return items.map((each, at) => parseValue(each, list.prefixItems?.[at] ?? list.items));
  }
  return text;
}

/** One `key: value` a line. */
function parseMapping(text, schema) {
  const lines = text.split("\n").filter((line) => line.trim());
  const pairs = lines.map((line) => line.match(/^\s*("(?:\\.|[^"\\])*"|.+?)\s*:\s+(\S.*)$/));
  if (pairs.includes(null)) return undefined;
  const inner = (key) =>
    schema.properties?.[key] ?? (isObject(schema.additionalProperties) ? schema.additionalProperties : {});
  const keys = pairs.map(([, key]) => parseValue(key, { type: "string" }));
  if (new Set(keys).size < keys.length) return undefined;
  return Object.fromEntries(keys.map((key, at) => [key, parseValue(pairs[at][2], inner(key))]));
}

/** The plainest text that `parseValue` reads back as the value. */
export function showValue(value, schema) {
  if (value === undefined) return "";
  const plain = (each) =>
    typeof each === "string" ? each : Array.isArray(each) ? each.map(plain).join(", ") : JSON.stringify(each);
  const lines = (write) =>
    Object.entries(value)
      .map(([key, each]) => `${key}: ${write(each)}`)
      .join("\n");
  const spellings = isObject(value) ? [lines(plain), lines(JSON.stringify)] : [plain(value)];
  const fits = (text) => same(parseValue(text, schema), value) && (isObject(value) || !text.includes("\n"));
  return spellings.find(fits) ?? JSON.stringify(value);
}
