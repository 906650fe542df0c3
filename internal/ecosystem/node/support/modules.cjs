// Tells when a CommonJS module has been loaded, before whoever asked for it sees its exports.
"use strict";

const Module = require("node:module");

/** @type {{pattern: RegExp, listener: (module: Module) => void}[]} */
const watchers = [];

const prototype = /** @type {Module & {load: (file: string) => void}} */ (Module.prototype);
const { load } = prototype;
/** @param {string} file */
prototype.load = function (file) {
  load.call(this, file);
  for (const { pattern, listener } of watchers) {
    if (pattern.test(file)) {
      listener(this);
    }
  }
};

/**
 * @param {RegExp} pattern matches the module's absolute path
 * @param {(module: Module) => void} listener
 */
function whenLoaded(pattern, listener) {
  watchers.push({ pattern, listener });
}

module.exports = { whenLoaded };
