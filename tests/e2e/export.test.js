// Parquet files, read back by pyarrow.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { appendFileSync, readFileSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { LAPGATE, LOGS, folder, lapgate, laps, needsLogs, run } from "./support.js";

const PYTHON = process.env.PYTHON ?? "python3";

// JSON has no NaN or infinities, so those travel as the words that a lap file has for them.
const READER = `
import json, math, sys
import pyarrow.parquet as pq
file = pq.ParquetFile(sys.argv[1])
table = file.read()
table.validate(full=True)
plain = lambda cell: json.dumps(cell) if isinstance(cell, float) and not math.isfinite(cell) else cell
print(json.dumps({
    "groups": file.num_row_groups,
    "types": {field.name: str(field.type) for field in table.schema},
    "columns": {name: [plain(cell) for cell in cells] for name, cells in table.to_pydict().items()},
    **{key.decode(): json.loads(value) for key, value in table.schema.metadata.items()},
}))
`;

function exported(t, ...paths) {
  const file = join(folder(t), "new folder", "laps.parquet");
  assert.equal(lapgate("export", ...paths, "--to", "parquet", "-o", file), `${file}\n`);
  return JSON.parse(run(PYTHON, ["-c", READER, file]).stdout);
}

const wordOf = (text) => (text === "NaN" ? null : text);
const cellOf = (text) => (Number.isFinite(Number(text)) ? Number(text) : wordOf(text));
const driven = (dir) => laps(dir).filter((lap) => !lap.ideal);

/** Every cell and unit of a folder's driven laps is in the table, in order, and nothing else is. */
function assertHolds(table, dir) {
  const columns = Object.fromEntries(Object.keys(table.columns).map((name) => [name, []]));
  for (const { csvFile, driver } of driven(dir)) {
    const [names, units, ...rows] = readFileSync(join(dir, csvFile), "utf8").trimEnd().split("\n").map((line) => line.split(","));
    assert.deepEqual(names.map((name) => table.units[name]), units);
    for (const [name, cells] of Object.entries(columns)) {
      const at = names.indexOf(name);
      for (const row of rows) cells.push(at >= 0 ? cellOf(row[at]) : ({ lap: csvFile, driver }[name] ?? null));
    }
  }
  for (const [name, cells] of Object.entries(columns)) {
    const wrong = cells.findIndex((cell, row) => cell !== table.columns[name][row]);
    assert.equal(wrong, -1, `${name} in row ${wrong} is ${table.columns[name][wrong]}, not ${cells[wrong]}`);
    assert.equal(table.columns[name].length, cells.length);
  }
  assert.deepEqual(table.laps, driven(dir));
}

/** Records a drive along a straight line. Each channel is its name, its unit and its cell at each step. */
function record(dir, { day, driver = "Blue", steps = 3, channels }) {
  const line = (fixed, cell) => `${[...fixed, ...channels.map(cell)].join()}\n`;
  const rows = Array.from({ length: steps }, (_, step) => line([1_700_000_000 + day * 86_400 + step / 10, step, 0], ([, , cell]) => cell(step)));
  const input = line(["time", "x", "z"], ([name]) => name) + line(["s", "m", "m"], ([, unit]) => unit) + rows.join("");
  run(LAPGATE, ["record", "-", "-o", dir, "--driver", driver], { input });
}

test("the demo's laps come back cell for cell, with their units and metadata and without the ideal lap", (t) => {
  const dir = folder(t);
  lapgate("demo", "-o", dir);
  const table = exported(t, dir);
  assertHolds(table, dir);
  const { headers } = table.laps[0];
  assert.deepEqual(Object.entries(table.types), [...headers.map((name) => [name, "double"]), ["lap", "string"], ["driver", "string"]]);
  assert.deepEqual([table.laps.length, table.units.SPEED, table.units.ROTATIONY], [7, "km/h", "°"]);

  const ideal = laps(dir).find((lap) => lap.ideal);
  const named = exported(t, join(dir, ideal.csvFile));
  assert.deepEqual([named.laps, named.columns.TIME.length], [[ideal], ideal.count]);
});

test("an unknown value and a channel that a lap lacks are null, and the infinities stay what they are", (t) => {
  const dir = folder(t);
  record(dir, { day: 1, channels: [["oil", "°C", (step) => 90 + step]] });
  record(dir, { day: 2, driver: "Åsa", channels: [["boost", "bar", (step) => [1.5, "NaN", "-Infinity"][step]]] });
  record(dir, { day: 3, channels: [["boost", "bar", () => 2], ["oil", "°C", () => 80]] });
  const table = exported(t, dir);
  assertHolds(table, dir);
  assert.deepEqual(table.columns.OIL, [90, 91, 92, null, null, null, 80, 80, 80]);
  assert.deepEqual(table.columns.BOOST, [null, null, null, 1.5, null, "-Infinity", 2, 2, 2]);
  assert.equal(table.columns.driver[3], "Åsa");
});

test("DuckDB's means and filters pass over unknown values", (t) => {
  const dir = folder(t);
  record(dir, { day: 1, channels: [["boost", "bar", (step) => [1, "NaN", 2][step]]] });
  const file = join(folder(t), "laps.parquet");
  lapgate("export", dir, "--to", "parquet", "-o", file);
  const query = "select avg(BOOST), count(*) filter (BOOST > 400), count(BOOST), count(*) from read_parquet(?)";
  const script = "import duckdb, sys; print(*duckdb.execute(sys.argv[1], sys.argv[2:]).fetchone())";
  assert.equal(String(run(PYTHON, ["-c", script, query, file]).stdout).trim(), "1.5 0 2 3");
});

test("an empty cell in a lap file holds the value before it", (t) => {
  const file = join(folder(t), "2023-11-14 22.13.20 UTC 00.00.300.csv");
  const rows = [3, 5, "", 7].map((cell, step) => `${step},${step / 10},0,${step / 10},0,1,0,0,0,0,${cell}\r\n`);
  writeFileSync(file, `Frame,Time,Distance,TotalTime,TotalDistance,SegmentNum,Sector,Markers,MarkerTime,MarkerFlag,Oil\r\nn/a,s,m,s,m,n/a,n/a,n/a,n/a,n/a,bar\r\n${rows.join("")}`);
  assert.deepEqual(exported(t, file).columns.OIL, [3, 5, 5, 7]);
});

test("one name with two units is two columns, and no two columns differ only in case", (t) => {
  const dir = folder(t);
  record(dir, { day: 1, channels: [["oil", "bar", () => 4], ["driver", "", () => 7]] });
  record(dir, { day: 2, channels: [["oil", "psi", () => 58]] });
  const { columns, units } = exported(t, dir);
  const oils = Object.keys(columns).filter((name) => name.startsWith("OIL"));
  assert.deepEqual(oils.map((name) => [units[name], columns[name]]), [["bar", [4, 4, 4, null, null, null]], ["psi", [null, null, null, 58, 58, 58]]]);
  assert.deepEqual([columns.DRIVER[0], columns.driver_[0]], [7, "Blue"]);
  // SQL engines take names without regard to case.
  assert.equal(new Set(Object.keys(columns).map((name) => name.toLowerCase())).size, Object.keys(columns).length);
});

test("laps run on across row groups", (t) => {
  const dir = folder(t);
  const channels = (from) => Array.from({ length: 200 }, (_, at) => [`c${from + at}`, "V", (step) => (step * 7 + at) % 1000]);
  record(dir, { day: 1, steps: 2000, channels: channels(0) });
  record(dir, { day: 2, steps: 2000, channels: channels(100) });
  const table = exported(t, dir);
  assert.equal(table.groups, 2);
  assertHolds(table, dir);
});

test("a failed export leaves the older file, and no export overwrites a lap", (t) => {
  const [dir, out] = [folder(t), folder(t)];
  const refusal = (output) => {
    const { status, stderr } = spawnSync(LAPGATE, ["export", dir, "--to", "parquet", "-o", output], { encoding: "utf8" });
    assert.equal(status, 1);
    return stderr;
  };
  const older = join(out, "laps.parquet");
  assert.match(refusal(older), /no laps to export/);
  record(dir, { day: 1, channels: [] });
  lapgate("export", dir, "--to", "parquet", "-o", older);
  const before = readFileSync(older);
  const csv = join(dir, driven(dir)[0].csvFile);
  assert.match(refusal(csv), /is a lap file/);
  appendFileSync(csv, "3,what,0,0,0,1,0,0,0,0,0,0\n4,0.4,0,0.4,0,1,0,0,0,0,0,0\n");
  assert.ok(refusal(older).includes(csv));
  assert.deepEqual([readdirSync(out), readFileSync(older)], [["laps.parquet"], before]);
});

test("a full disk is an error that names the file", { skip: process.platform !== "linux" && "there is no /dev/full" }, (t) => {
  const dir = folder(t);
  record(dir, { day: 1, channels: [] });
  const { status, stderr } = spawnSync(LAPGATE, ["export", dir, "--to", "parquet", "-o", "/dev/full"], { encoding: "utf8" });
  assert.deepEqual([status, stderr], [1, "lapgate: error: cannot write /dev/full: No space left on device (os error 28)\n"]);
});

test("a real GPS log comes back with all eight decimals of its positions", needsLogs, (t) => {
  const dir = folder(t);
  const log = readdirSync(LOGS, { recursive: true }).sort().find((name) => name.endsWith(".vbo"));
  lapgate("record", join(LOGS, log), "-o", dir);
  const table = exported(t, dir);
  assert.ok(table.columns.LATITUDE.some((cell) => /\.\d{8}$/.test(cell)));
  assertHolds(table, dir);
});
