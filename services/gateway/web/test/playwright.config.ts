import { execFileSync } from "node:child_process";
import { defineConfig } from "@playwright/test";

// Go's tests start the servers and then this: see cmd/fathom/web_test.go. The limits only end a test that hangs.
export default defineConfig({
  reporter: "line",
  workers: 1,
  timeout: 280_000,
  expect: { timeout: Number(process.env.PATIENCE ?? 90_000) },
  use: {
    baseURL: process.env.SITE,
    actionTimeout: Number(process.env.PATIENCE ?? 90_000),
    viewport: { width: 1280, height: 800 },
    launchOptions: {
      executablePath: execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim(),
      args: ["--disable-gpu", "--disable-quic"],
    },
  },
});
