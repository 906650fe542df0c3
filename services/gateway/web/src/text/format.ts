// Figures and names as people read them.

export function count(n: number, one: string, many = `${one}s`): string {
  return `${n.toLocaleString("en")} ${n === 1 ? one : many}`;
}

/** Makes "round limit" of STOP_ROUND_LIMIT. */
export function words(value: string, prefix = ""): string {
  return value.slice(prefix.length).toLowerCase().replaceAll("_", " ");
}

export function capital(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** Makes a sentence of a message, but only a word that is surely no name gets a capital. */
export function sentence(text: string): string {
  return (
    text.replace(/^(an?|each|every|it|no|nothing|on|only|some|that|the|there|this|with|you|your)(?= )/, capital) +
    (/[.?!]$/.test(text) ? "" : ".")
  );
}

export function duration(seconds: number): string {
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 60) return `${seconds.toFixed(1)} s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60 ? `${minutes} min ${Math.floor(seconds % 60)} s` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export function size(bytes: number): string {
  if (bytes < 1000) return `${bytes} B`;
  return bytes < 1e6 ? `${(bytes / 1e3).toFixed(1)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

export function relative(time: Date): string {
  const seconds = (time.getTime() - Date.now()) / 1000;
  const units = { year: 31_536_000, day: 86_400, hour: 3600, minute: 60 };
  const [unit, length] = Object.entries(units).find(([, length]) => Math.abs(seconds) >= length) ?? [];
  return length ? new Intl.RelativeTimeFormat("en").format(Math.round(seconds / length), unit as keyof typeof units) : "just now";
}

export const baseName = (path: string): string => path.slice(path.lastIndexOf("/") + 1);
export const folderOf = (path: string): string => path.slice(0, Math.max(path.lastIndexOf("/"), 0));
export const lastName = (name: string): string => name.slice(name.lastIndexOf(".") + 1);

/** The lines of a text, without their ends. */
export function linesOf(text: string): string[] {
  return text === "" ? [] : text.replace(/\r?\n$/, "").split(/\r?\n/);
}

export function grouped<T>(items: T[], keyOf: (item: T) => string): [T, ...T[]][] {
  const groups = new Map<string, [T, ...T[]]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return [...groups.values()];
}

/** Drops the indentation that all lines share. */
export function unindented(lines: string[]): string[] {
  const margin = lines.reduce((least, line) => (line.trim() ? Math.min(least, line.search(/\S/)) : least), Number.POSITIVE_INFINITY);
  return lines.map((line) => line.slice(margin));
}
