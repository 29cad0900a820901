// Prints the features of some records, from a version that was exported as ONNX.
//
//   node featurize.js MODEL.onnx ROWS.json
//
// ROWS.json is a list of records, or {"rows": [...]}. A date is a number of seconds since 1970, and a gap is null.
const { readFileSync } = require("node:fs");
const ort = require("onnxruntime-node");

function tensorOf({ name, type, shape }, rows) {
  const cells = rows.map((row, at) => {
    if (!Object.hasOwn(row, name)) throw new Error(`Row ${at} has no column "${name}". Send null for a gap.`);
    return row[name];
  });
  if (type === "string") {
    return new ort.Tensor("string", cells.map((cell) => String(cell ?? "")), [rows.length]);
  }
  const [, length] = shape; // only a vector has one
  const items = length ? cells.flatMap((cell) => cell ?? Array(length).fill(null)) : cells;
  // Number() would turn null and "" into 0, and a written date into a gap.
  const numbers = Float64Array.from(items, (item) => {
    if (typeof item === "string") throw new Error(`The column "${name}" takes numbers, not "${item}".`);
    return item ?? NaN;
  });
  return new ort.Tensor("float64", numbers, [rows.length, ...shape.slice(1)]);
}

async function featurize(session, rows) {
  const feeds = Object.fromEntries(session.inputMetadata.map((input) => [input.name, tensorOf(input, rows)]));
  const { features } = await session.run(feeds);
  const width = features.dims[1];
  return rows.map((_, at) => Array.from(features.data.subarray(at * width, (at + 1) * width)));
}

async function main(modelPath, rowsPath) {
  const session = await ort.InferenceSession.create(modelPath); // once, when a backend starts
  const body = JSON.parse(readFileSync(rowsPath, "utf8"));
  console.log(JSON.stringify(await featurize(session, body.rows ?? body))); // NaN prints as null
}

main(...process.argv.slice(2));
