// Makes Mocha run the tests that Fathom selected, to the end, and report each. It listens to Mocha's runner, so the
// project's own reporter stays. With --parallel, each worker reports for itself.
"use strict";

const path = require("node:path");
const { inspect } = require("node:util");
const assertions = require("./assertions.cjs");
const { loadApart } = require("./mocha-loader.cjs");
const { Report, only, ownFrames, selected, selectedTitles, skip } = require("./report.cjs");

/**
 * @typedef {object} Runnable a test or a hook
 * @property {string} type
 * @property {string} title
 * @property {string} [file]
 * @property {Suite} [parent]
 * @property {{currentTest?: Runnable}} [ctx]
 * @property {boolean} [standsIn] whether it stands for a file that did not load
 * @property {Runnable} [_retriedTest]
 * @property {() => string} fullTitle
 *
 * @typedef {object} Suite
 * @property {string} title
 * @property {string} [file]
 * @property {Suite} [parent]
 * @property {Suite[]} suites
 * @property {Runnable[]} tests
 * @property {boolean} _bail
 * @property {(test: object) => void} addTest
 *
 * @typedef {object} Runner
 * @property {Suite} suite
 * @property {RegExp} _grep
 * @property {boolean} [_invert]
 * @property {{dryRun?: boolean}} [_opts]
 * @property {() => void} abort
 * @property {(event: string, listener: (subject: Runnable, error: Error) => void) => void} prependListener
 *
 * @typedef {{run: (...args: unknown[]) => unknown}} Running
 * @typedef {import("./mocha-loader.cjs").Library & {prototype: Running, Runner: {prototype: Running}}} Library
 * @typedef {import("./report.cjs").Place} Place
 */

const report = new Report("mocha");
const startFolder = process.cwd();

/**
 * @param {Suite} suite
 * @returns {Suite[]} the suite and all those in it
 */
function suitesOf(suite) {
  return [suite, ...suite.suites.flatMap(suitesOf)];
}

/** @param {Runnable} test */
function titlesOf(test) {
  const titles = [test.title];
  for (let suite = test.parent; suite?.parent; suite = suite.parent) {
    titles.unshift(suite.title);
  }
  return titles;
}

/** @param {Runnable} runnable */
function fileOf(runnable) {
  return path.resolve(startFolder, runnable.file ?? runnable.parent?.file ?? process.argv[1]);
}

/** @param {Error & {actual?: unknown, expected?: unknown}} error */
function describe(error) {
  const stack = String(error.stack ?? "");
  const text = stack.includes(error.message) ? stack : `${error.message}\n${stack}`;
  const values = error.expected === undefined ? "" : `\nexpected: ${inspect(error.expected)}\nactual: ${inspect(error.actual)}`;
  return ownFrames(text) + values;
}

/**
 * Returns the selected ones of these tests. A title may hold a random value, so a file that lacks one of the
 * selected titles is run whole.
 * @param {Runnable[]} tests
 */
function select(tests) {
  /** @type {Map<string, Runnable[]>} */
  const byFile = new Map();
  for (const test of tests) {
    const inFile = byFile.get(fileOf(test)) ?? [];
    inFile.push(test);
    byFile.set(fileOf(test), inFile);
  }
  /** @param {Runnable} test */
  const name = (test) => titlesOf(test).join(" > ");
  const chosen = [...byFile].filter(([file]) => selected(file));
  return chosen.flatMap(([file, inFile]) => {
    const wanted = selectedTitles(file);
    const found = wanted.length > 0 && wanted.every((title) => inFile.some((test) => name(test) === title));
    return found ? inFile.filter((test) => wanted.includes(name(test))) : inFile;
  });
}

/** Listens to one run. */
class Recorder {
  /** @param {Runner} runner */
  constructor(runner) {
    this.runner = runner;
    /** @type {Map<Runnable, Place>} */
    this.places = new Map();
    /** @type {Map<Runnable, string>} The tests that have no outcome yet, with the error of a hook that stands in their way. */
    this.waiting = new Map();
    const passed = runner._opts?.dryRun ? "skipped" : "passed";
    runner.prependListener("start", () => this.plan());
    runner.prependListener("test", (test) => this.tell("running", test));
    runner.prependListener("pass", (test) => this.tell(passed, test));
    runner.prependListener("pending", (test) => this.tell("skipped", test));
    runner.prependListener("fail", (runnable, error) => this.fail(runnable, describe(error)));
    runner.prependListener("end", () => this.end());
    // Mocha gives up when a test throws after it has passed.
    runner.abort = () => {};
  }

  /** Takes out the tests that are not selected, and announces the others. */
  plan() {
    assertions.check();
    const suites = suitesOf(this.runner.suite);
    const all = suites.flatMap((suite) => suite.tests).filter((test) => !test.standsIn);
    const chosen = new Set(select(all));
    for (const test of all) {
      const place = report.place(fileOf(test), titlesOf(test));
      const grepped = test.fullTitle().search(this.runner._grep) >= 0 !== Boolean(this.runner._invert);
      if (chosen.has(test) && grepped && !skip.includes(place.id)) {
        this.places.set(test, place);
        this.waiting.set(test, "");
        report.tell("planned", place);
      }
    }
    for (const suite of suites) {
      suite.tests = suite.tests.filter((test) => test.standsIn || this.places.has(test));
      Object.defineProperty(suite, "_bail", { get: () => false, set: () => {} });
    }
  }

  /**
   * @param {string} state
   * @param {Runnable} attempt a test, or the copy of it that is a retry
   */
  tell(state, attempt, output = "") {
    const test = attempt._retriedTest ?? attempt;
    const place = this.places.get(test);
    if (place) {
      report.tell(state, place, output);
    }
    if (state !== "running") {
      this.waiting.delete(test);
    }
  }

  /**
   * @param {Runnable} runnable
   * @param {string} output
   */
  fail(runnable, output) {
    if (runnable.type === "test") {
      this.tell("failed", runnable, output);
    } else if (runnable.type === "hook" && runnable.parent) {
      this.failHook(runnable, runnable.parent, `${runnable.title}\n${output}`);
    } else {
      report.broken(output);
    }
  }

  /**
   * Mocha leaves out the rest of a suite whose hook has failed.
   * @param {Runnable} hook
   * @param {Suite} suite
   * @param {string} output
   */
  failHook(hook, suite, output) {
    const tests = suitesOf(suite).flatMap((inner) => inner.tests);
    const blocked = tests.filter((test) => this.waiting.has(test));
    for (const test of blocked) {
      this.waiting.set(test, output);
    }
    const current = hook.ctx?.currentTest;
    if (hook.title.startsWith('"after each"') && current) {
      this.tell("failed", current, output);
    } else if (blocked.length === 0 && suite.parent) {
      report.file("broken", fileOf(hook), output);
    } else if (blocked.length === 0) {
      report.broken(output);
    }
  }

  end() {
    assertions.check();
    for (const [test, output] of this.waiting) {
      this.tell(output ? "broken" : "skipped", test, output);
    }
  }
}

/** @param {Library} library what require("mocha") returns */
function attach(library) {
  if (process.env.FATHOM_NESTED) {
    return;
  }
  let running = false;
  loadApart(library, report, () => running);

  const runTests = library.Runner.prototype.run;
  /** @type {(this: Runner, ...args: unknown[]) => unknown} */
  library.Runner.prototype.run = function (...args) {
    if (!running) {
      running = true;
      new Recorder(this);
      this.prependListener("end", () => {
        running = false;
      });
    }
    return runTests.apply(this, args);
  };

  const runFiles = library.prototype.run;
  /** @type {(this: {files: string[], options: Record<string, unknown>}, ...args: unknown[]) => unknown} */
  library.prototype.run = function (...args) {
    if (!running) {
      this.options.bail = false;
      this.options.failZero = this.options.failZero && only.length === 0;
    }
    if (!running && this.options.parallel) {
      this.files = this.files.filter((file) => selected(path.resolve(file)));
    }
    return runFiles.apply(this, args);
  };
}

/**
 * Reports a module that --require names and that does not load.
 * @param {{handleRequires: (...args: unknown[]) => unknown}} helpers
 */
function watchRequires(helpers) {
  const { handleRequires } = helpers;
  helpers.handleRequires = (...args) => {
    const loading = handleRequires(...args);
    Promise.resolve(loading).catch((error) => report.broken(ownFrames(inspect(error))));
    return loading;
  };
}

module.exports = { attach, watchRequires };
