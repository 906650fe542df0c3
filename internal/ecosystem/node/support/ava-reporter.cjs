// Reports AVA's tests. AVA takes no reporters, so this listens to what each file's worker tells the main process.
"use strict";

const childProcess = require("node:child_process");
const fs = require("node:fs");
const { syncBuiltinESMExports } = require("node:module");
const path = require("node:path");
const threads = require("node:worker_threads");
const { Report, only, ownFrames, root, skip } = require("./report.cjs");

/**
 * @typedef {{label?: string, formatted?: string}} Detail
 * @typedef {{message?: string, stack?: string, formattedError?: string, formattedDetails?: Detail[], values?: Detail[]}} Failure
 * @typedef {{type: string, title: string, skip?: boolean, todo?: boolean, knownFailing?: boolean, err?: Failure}} Event
 */

const WORKER = /\/ava\/lib\/worker\/(base|subprocess)\.js$/;
const ERRORS = ["hook-failed", "uncaught-exception", "unhandled-rejection", "internal-error", "process-exit"];

const report = new Report("ava");

/** @param {Failure} [error] */
function describe(error = {}) {
  const details = (error.formattedDetails ?? error.values ?? []).map((detail) => `${detail.label}\n${detail.formatted}`);
  return ownFrames([error.message, error.formattedError, ...details, error.stack].filter(Boolean).join("\n"));
}

/**
 * A file's tests run at the same time, so an error outside them is blamed on the file and on all that had not ended.
 * @param {import("node:events").EventEmitter} worker
 * @param {string} file
 */
function listen(worker, file) {
  /** @type {Map<string, import("./report.cjs").Place>} */
  const waiting = new Map();
  /** @type {string[]} */
  const errors = [];
  /** @type {(state: string, title: string, output?: string) => void} */
  const finish = (state, title, output) => {
    report.tell(state, waiting.get(title) ?? report.place(file, [title]), output);
    waiting.delete(title);
  };
  report.file("running", file);
  worker.on("message", (/** @type {{ava?: Event}} */ { ava: event }) => {
    if (event?.type === "selected-test" && (event.skip || event.todo)) {
      finish("skipped", event.title);
    } else if (event?.type === "selected-test") {
      waiting.set(event.title, report.place(file, [event.title]));
    } else if (event?.type === "test-passed") {
      finish(event.knownFailing ? "skipped" : "passed", event.title);
    } else if (event?.type === "test-failed") {
      finish("failed", event.title, describe(event.err));
    } else if (event && ERRORS.includes(event.type)) {
      errors.push(`${event.title ?? event.type}\n${describe(event.err)}`);
    }
  });
  worker.on("error", (error) => errors.push(describe(error)));
  worker.on("exit", () => {
    const output = errors.join("\n");
    const ended = errors.length === 0 && waiting.size === 0;
    for (const title of waiting.keys()) {
      finish("broken", title, output || "The test had not ended when its worker did.");
    }
    report.file(ended ? "dropped" : "broken", file, output);
  });
}

/** Returns the arguments that narrow AVA to the selected files. More would widen a command that names some already. */
function fileArguments() {
  const excluded = skip.map((file) => `!${path.relative(".", path.join(root, file))}`);
  if (only.length === 0 || !process.argv.slice(2).every((arg) => arg.startsWith("-"))) {
    return excluded;
  }
  const files = only.map((file) => path.relative(".", path.join(root, file)));
  const own = files.filter((file) => /\.[cm]?[jt]sx?$/.test(file) && !file.startsWith("../") && fs.existsSync(file));
  if (own.length === 0) {
    process.exit(0);
  }
  return [...own, ...excluded];
}

function attach() {
  process.env.FATHOM_NESTED = "1";
  const given = process.argv.splice(2).filter((arg) => !/^(--fail-fast|--watch|-w)(=|$)/.test(arg));
  process.argv.push(...given);
  process.argv.splice(2, 0, ...fileArguments(), "--no-fail-fast");

  class Worker extends threads.Worker {
    /**
     * @param {string | URL} script
     * @param {threads.WorkerOptions} [options]
     */
    constructor(script, options) {
      super(script, options);
      if (WORKER.test(String(script))) {
        listen(this, options?.workerData.options.file);
      }
    }
  }

  const startProcess = childProcess.fork;
  /** @type {(script: string, args: string[], options: childProcess.ForkOptions) => childProcess.ChildProcess} */
  const fork = (script, args, options) => {
    const child = startProcess(script, args, options);
    const send = child.send.bind(child);
    // A process learns its file from the first message that it gets.
    /** @type {(message: {ava?: {type: string, options: {file: string}}}, done?: () => void) => boolean} */
    const sendAndListen = (message, done) => {
      if (message.ava?.type === "options") {
        listen(child, message.ava.options.file);
      }
      return send(message, done);
    };
    return WORKER.test(script) ? Object.assign(child, { send: sendAndListen }) : child;
  };

  Object.assign(threads, { Worker });
  Object.assign(childProcess, { fork });
  syncBuiltinESMExports();
}

module.exports = { attach };
