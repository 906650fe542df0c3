// Makes tape run the files that Fathom selected, and report each test with all its assertions as one.
"use strict";

const path = require("node:path");
const { fileURLToPath } = require("node:url");
const { inspect } = require("node:util");
const { Report, ownFrames, root, selected, skip } = require("./report.cjs");

/**
 * @typedef {import("node:events").EventEmitter & {name: string, _skip: boolean, _cb?: unknown}} Test
 * @typedef {{at?: string, error?: Error, expected?: unknown, actual?: unknown}} Details
 * @typedef {Details & {ok: boolean, name: string, skip?: unknown, todo?: unknown}} Assertion
 * @typedef {{file: string, titles: string[]}} Origin
 */

const report = new Report("tape");
/** @type {WeakMap<Test, Origin>} */
const origins = new WeakMap();
/** @type {import("./report.cjs").Place[]} The tests that have begun and not ended, the innermost last. */
const running = [];

/** Returns the file whose top level is declaring a test, perhaps through a helper. */
function declaringFile() {
  const { prepareStackTrace, stackTraceLimit } = Error;
  Object.assign(Error, { stackTraceLimit: 50, prepareStackTrace: (/** @type {Error} */ _, /** @type {unknown} */ sites) => sites });
  const sites = /** @type {NodeJS.CallSite[]} */ (/** @type {unknown} */ (new Error().stack));
  Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  let file = process.argv[1];
  for (const site of sites) {
    const name = site.getFileName() ?? "";
    if (name.startsWith("node:internal/modules/")) {
      break;
    }
    const candidate = name.startsWith("file:") ? fileURLToPath(name) : name;
    if (candidate.startsWith(`${root}/`) && !candidate.includes("/node_modules/")) {
      file = candidate;
    }
  }
  return file;
}

/** @param {Assertion} assertion */
function describe(assertion) {
  const values = "expected" in assertion ? `expected: ${inspect(assertion.expected)}\nactual: ${inspect(assertion.actual)}\n` : "";
  return `${assertion.name}\n${values}${ownFrames(String(assertion.error?.stack ?? assertion.at ?? ""))}`;
}

/**
 * Listens to a test that is about to run, or has it skipped if it is not selected.
 * @param {Test} test
 * @param {Origin} origin
 */
function record(test, { file, titles }) {
  const place = report.place(file, titles);
  if (!selected(file) || skip.includes(place.id)) {
    test._skip = true;
    report.tell("dropped", place);
    return;
  }
  let state = test._skip || !test._cb ? "skipped" : "passed";
  /** @type {string[]} */
  const failures = [];
  // A crash is blamed on the innermost test alone.
  const outer = running.at(-1);
  if (outer) {
    report.tell("dropped", outer);
  }
  running.push(place);
  report.tell("running", place);
  test.on("test", (/** @type {Test} */ inner) => origins.set(inner, { file, titles: [...titles, inner.name] }));
  test.on("result", (/** @type {Assertion | string} */ result) => {
    if (typeof result === "string" || result.ok || result.skip) {
      return;
    }
    if (result.todo) {
      state = state === "failed" ? state : "skipped";
      return;
    }
    state = "failed";
    failures.push(describe(result));
    report.tell(running.includes(place) ? "running" : state, place, failures.at(-1));
  });
  test.prependOnceListener("end", () => {
    running.splice(running.indexOf(place), 1);
    report.tell(state, place, failures.join("\n"));
  });
}

/** @param {unknown} error */
function crashed(error) {
  const output = ownFrames(inspect(error));
  const place = running.at(-1);
  if (place) {
    report.tell("running", place, output);
  } else if (process.argv[1].includes("/node_modules/")) {
    report.broken(output);
  } else {
    report.file("broken", process.argv[1], output);
  }
}

/** @param {{prototype: {run: (this: Test) => void}}} testClass */
function attachTests(testClass) {
  const { run } = testClass.prototype;
  /** @this {Test} */
  testClass.prototype.run = function () {
    const origin = origins.get(this);
    if (origin) {
      record(this, origin);
    }
    run.call(this);
  };
}

/**
 * Notes where each test is declared.
 * @param {{prototype: {push: (test: Test) => void}}} Results
 */
function attachResults(Results) {
  if (process.env.FATHOM_NESTED) {
    return;
  }
  process.env.FATHOM_NESTED = "1";
  process.on("uncaughtExceptionMonitor", crashed);
  const { push } = Results.prototype;
  /** @param {Test} test */
  Results.prototype.push = function (test) {
    origins.set(test, { file: declaringFile(), titles: [test.name] });
    push.call(this, test);
  };
}

/**
 * Makes tape's command load each file whatever becomes of the others.
 * @param {{exports: (file: string) => Promise<unknown> | undefined}} loader
 */
function attachLoader(loader) {
  const load = loader.exports;
  loader.exports = (given) => {
    const file = path.resolve(given);
    /** @param {unknown} error */
    const broken = (error) => {
      if (selected(file)) {
        console.error(error);
        report.file("broken", file, ownFrames(inspect(error)));
        process.exitCode = 1;
      }
    };
    try {
      return load(given)?.catch(broken);
    } catch (error) {
      broken(error);
      return undefined;
    }
  };
}

module.exports = { attachLoader, attachResults, attachTests };
