// A reporter for Vitest.
import shared from "./report.cjs";
import narrowing from "./titles.cjs";

/**
 * @typedef {object} Task
 * @property {string} name
 * @property {Task[]} [tasks]
 * @property {{state: string, errors?: {stack?: string, message?: string, diff?: string}[]}} [result]
 * @typedef {Task & {id: string, filepath: string}} File
 */

/** @param {Task} task */
function errors(task) {
  const all = (task.result?.errors ?? []).map((error) => `${error.stack ?? error.message}\n${error.diff ?? ""}`);
  return all.join("\n").replace(/\n +at .*(\bnode:|\/node_modules\/).*/g, "");
}

export default class {
  report = new shared.Report("vitest");
  /** @type {Set<string>} */
  reported = new Set();

  /** @param {{moduleId: string}} module */
  onTestModuleQueued(module) {
    this.report.file("running", module.moduleId);
  }

  /** @param {{task: File}} module */
  onTestModuleEnd(module) {
    this.file(module.task);
  }

  /**
   * A file that does not load has no end of its own.
   * @param {{task: File}[]} modules
   */
  onTestRunEnd(modules) {
    this.onFinished(modules.map((module) => module.task));
  }

  /**
   * Before version 3, Vitest calls only this.
   * @param {File[]} files
   */
  onFinished(files = []) {
    for (const file of files) {
      this.file(file);
    }
  }

  /** @param {File} file */
  file(file) {
    if (this.reported.has(file.id)) {
      return;
    }
    this.reported.add(file.id);
    /** @type {(task: Task, titles: string[], setupError: string) => void} */
    const walk = (task, titles, setupError) => {
      if (task.tasks) {
        for (const inner of task.tasks) {
          walk(inner, [...titles, inner.name], setupError || errors(task));
        }
      } else if (task.result?.state === "pass" || task.result?.state === "fail" || !narrowing.leftOut(task.name)) {
        const state = { pass: "passed", fail: "failed" }[task.result?.state ?? ""] ?? (setupError ? "broken" : "skipped");
        this.report.test(state, file.filepath, titles, errors(task) || setupError);
      }
    };
    walk(file, [], "");
    this.report.file(errors(file) ? "broken" : "dropped", file.filepath, errors(file));
  }
}
