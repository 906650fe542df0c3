// Tells Fathom of the assertions of Node, Chai and tape that have been replaced in this process.
"use strict";

const { whenLoaded } = require("./modules.cjs");

/** @type {Map<string, {owner: object, key: string, original: unknown}>} */
const watched = new Map();

/**
 * Chai has assertions that are getters.
 * @param {object} owner
 * @param {string} key
 */
function definition(owner, key) {
  const property = Object.getOwnPropertyDescriptor(owner, key);
  return property?.value ?? property?.get;
}

/**
 * @param {string} name
 * @param {object} owner
 */
function remember(name, owner, keys = Object.getOwnPropertyNames(owner)) {
  for (const key of keys) {
    const original = definition(owner, key);
    // Those with capitals are classes, which Node may load late.
    if (typeof original === "function" && /^[a-z_]/.test(key)) {
      watched.set(`${name}.${key}`, { owner, key, original });
    }
  }
}

function check() {
  for (const [name, { owner, key, original }] of watched) {
    if (definition(owner, key) !== original) {
      watched.delete(name);
      const { Report } = require("./report.cjs");
      new Report("node").write({ state: "replaced", id: name });
    }
  }
}

/** Vitest kills its workers, so they check whenever they report to it. */
function checkInVitestWorker() {
  const { send } = process;
  if (!send || !/\/node_modules\/(tinypool|vitest)\//.test(process.argv[1] ?? "")) {
    return;
  }
  /** @param {unknown[]} args */
  process.send = (...args) => {
    check();
    return Reflect.apply(send, process, args);
  };
}

function watch() {
  const assert = require("node:assert");
  remember("assert", assert);
  remember("assert.strict", assert.strict);
  whenLoaded(/\/node_modules\/chai\/lib\/chai\.js$/, ({ exports: chai }) => {
    remember("chai", chai, ["expect", "assert"]);
    remember("chai.assert", chai.assert);
    remember("chai.Assertion", chai.Assertion.prototype);
  });
  whenLoaded(/\/node_modules\/tape\/lib\/test\.js$/, ({ exports: Test }) => {
    const keys = Object.keys(Test.prototype).filter((key) => key !== "run" && key !== "emit");
    remember("tape.Test", Test.prototype, keys);
  });
  process.on("exit", check);
  checkInVitestWorker();
}

module.exports = { check, watch };
